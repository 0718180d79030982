# Names and jobs, found by the field labels and titles next to them.
parts:
  surname: >-
    欧阳|司马|上官|诸葛|皇甫|司徒|夏侯|[王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖萧田董袁潘于蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟谭陆汪范金石廖贾夏韦付傅方白邹孟熊秦邱江尹薛闫阎段雷侯龙史陶黎贺顾毛郝龚邵万钱严覃武戴莫孔向汤常温康施文牛樊葛邢安齐易乔伍庞颜倪庄聂章鲁岳翟殷詹申耿关兰焦俞左柳甘祝包宁尚符舒阮柯纪梅童凌毕单季裴霍涂成苗谷盛曲翁冉骆蓝路游辛靳管柴蒙鲍华喻祁蒲房滕屈饶解牟艾尤阳时穆农司卓古吉缪简车项连芦麦褚娄窦戚岑景党宫费卜冷晏席卫米柏宗瞿桂全佟应臧闵苟邬边卞姬师和仇栾隋商刁沙荣巫寇桑郎甄丛仲虞敖巩明佘池查麻苑迟邝赖洪]
  name_end: '(?!<han>)|(?=性别|年龄|[男女][ ,性]|职业|科室|住院|床号|记录|日期|时间|审核|签|副?主[任治管]|医[师生]|护[士师]|电话|关系)'
  whole_name: '<han>{2,6}(?:·<han>{1,6}){1,2}|(?:<surname> <han>|(?!患者|本人|家属|不详|签名|同上|性别)<han>{2,4}?)<name_end>'
  likely_name: '(?!高级|任何|全体|全科|常规|安排|时间|应该|成功|和其|向其|于当|于我|管床|康复|麻醉|高血|方案|谢谢|谢了|麻烦|祝您|祝你|祝健|应当|应在|应按|时与|时和)<surname><han>{1,2}'
  capital: '(?!(?:MRN|DOB|ID|MD|RN|NP|DO|Age|Sex|Date)(?![a-z]))(?:[A-Z]{2,}|[A-Z][a-zà-ÿ]*(?:[''-]?[A-Z][a-zà-ÿ]+){0,2})'
  next_word: ' (?:(?:van|von|de|der|del|la) ){0,2}(?:[A-Z]\.|<capital>(?![A-Za-z:]))'
  western_name: '(?:[A-Z]\.|<capital>)<next_word>{0,2}(?![A-Za-z])'
  full_name: '(?!Dr|M[rs])(?:[A-Z]\.|<capital>,?)<next_word>{1,2}(?![A-Za-z])'

rules:
  - {type: PERSON, confidence: 0.95, cues: 姓名 姓_名, pattern: '<cue>[ :|\]】为是]{0,4}+\n?(<whole_name>)'}
  - type: PERSON
    confidence: 0.93
    cues: >-
      签名 签字 签章 医师 医生 护士 护理师 药师 技师 记录者 记录人 执行者 核对者 审核者 审核 审签 检验者 报告者 操作者 书写者 术者 主刀 助手 一助 二助
      麻醉 麻醉者 陈述者 供史者 主持人 联系人 联络人 监护人 委托人 授权人 录入员 科主任
      制表人 导出人 打印人 填表人 经办人 操作员 审核人 报告人 陪护人
    pattern: '<cue> ?[:\]】] {0,3}(?=<surname>)(<whole_name>)(?: ?[/、] ?(<whole_name>))?(?:、(<whole_name>))?'
  # After a signature's label, any short word is a name, also with a surname that is not listed.
  - {type: PERSON, confidence: 0.9, cues: 签名 签字 签章, pattern: '<cue> ?[:\]】] {0,3}(?![无未已待不见略请手同拒由患家本医护年日时电])(<whole_name>)'}
  - {type: PERSON, confidence: 0.8, cues: 签名 签字 记录者 记录人 联系人, pattern: '<cue>[ |]{1,3}(?=<surname>)(<whole_name>)'}
  - {type: PERSON, confidence: 0.9, cues: 患者 患儿 病人 产妇 个案, pattern: '<cue>[ :]?(<han>{2,4}|<han>{2,6}·<han>{2,6})[ ,(]{1,2}[男女]性?[ ,)]'}
  - {type: PERSON, confidence: 0.8, pattern: '(?m:^)(<likely_name>)[ ,]{1,2}[男女]性?[ ,]'}
  - type: PERSON
    confidence: 0.7
    cues: 主任 副主任 主治 住院医师 医师 医生 教授 大夫 护士长 护理师 先生 女士 小姐
    pattern: '(?:(?<!<han>)|(?<=[请由随经与及在告]))(<likely_name>(?<![副主科的位级班老])|<surname>(?<![和向于时应全成管]))<cue>'
  # A signature without a label: a name alone on the last line, or after the last sentence.
  - {type: PERSON, confidence: 0.55, pattern: '[\n。] {0,40}(<likely_name>)(?: ?/ ?(<likely_name>))?\s{0,4}\Z'}
  - {type: PERSON, confidence: 0.9, cues: Dr Mr Mrs Ms Miss Prof, pattern: '<cue>(?<![A-Z]{2})(?:\. ?| )(<western_name>|<likely_name>(?!<han>))'}
  - {type: PERSON, confidence: 0.85, cues: 'name: patient: named signed_by dictated_by attending: cc:', pattern: '<cue>:? {0,3}(<full_name>)'}
  - {type: PERSON, confidence: 0.85, cues: 'patient_name: first_name: last_name: surname: forename: family_name: given_name: named', pattern: '<cue> {0,3}(?!Dr|M[rs])(<western_name>)'}
  - type: PERSON
    confidence: 0.85
    cues: 'next_of_kin: consultant: surgeon: physician: provider: GP: PCP: author: guardian: emergency_contact: referred_by: seen_by:'
    pattern: '<cue> {0,3}(<full_name>)'
  - {type: PERSON, confidence: 0.85, cues: MD M.D. RN NP PhD MBBS FRCP FRCS PA-C, pattern: '(?<![A-Za-z])(?!Dr|M[rs])(<capital><next_word>{1,2}), ?(?=[A-Z])<cue>(?! \d{5})'}

  - type: PROFESSION
    confidence: 0.9
    cues: 职业 职_业 工种
    pattern: '<cue>(?: ?[:|\]】] {0,2}| {1,3})(?!无|其他|不详|退休(?!<han>))(<han>{2,8}?)(?:(?!<han>)|(?=民族|婚姻|籍贯|出生|住址|工作单位))'
  - {type: PROFESSION, confidence: 0.8, cues: occupation, pattern: '<cue>: ?(?!nil|none|unknown)([A-Za-z]{3,}(?: [a-z]{3,})?)'}
