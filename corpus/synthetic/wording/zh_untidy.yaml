# Templates for the notes that nobody edits: handovers, chats, dictation, dispatch slips and pasted forms.
# They replace the lists of zh.yaml, and `noise.py` then takes the punctuation from some of them.
colons: "： ： : : _ _ ~ ~ ="
separators: "_ _ _ __ \\n \\n ， , ； / _|_ ~"
gap: " \n \n，\n"
complaint: >-
  {symptom} {symptom} {disease} {disease} {disease}术后 {肚子疼|发烧|拉肚子|喘不上气|腰疼|头疼|胸口闷|起疹子|摔了一跤|手被机器压了|被狗咬了|喝了农药|烫伤|鼻子出血|抽了一次|不吃奶|叫不醒}
  {心梗|脑梗|房颤|心衰|消化道出血|酮症|中暑|醉酒|车祸伤|刀砍伤|高坠伤|异物卡喉|宫外孕|胎膜早破|肾绞痛|气胸|肠梗阻|蜂蜇伤|一氧化碳中毒|髋部骨折}
state: >-
  夜里平稳 血压偏低 还在发烧 明天手术 今天出院 等床位 不肯抽血 尿少 切口渗液 要复查血气 氧饱和掉到{80-90} 已经拔管 吵着要回家 血糖{3.0-25.0} 疼得厉害 已上心电监护 禁食中 引流{20-300}
  {brand_drug}已用 给了{brand_drug} {brand_drug}泵着 {reading} 家属没来 没交钱 自己拔了针 跌了一跤 睡了 请假外出 待会诊 {exam}还没做
errand: >-
  来换药 来拆线 来复查 过来取报告 办出院 做{exam} 来打针 再抽个血 来住院 空腹过来 带片子来 开药 做透析 来产检 打疫苗 补签字 来拿病理 去复印病历
number_label: >-
  {id_label} {test_label} {id_label} {test_label} 单号 卡号 号码 编号 流水 条码 住院 门诊 病理 ID No 体检编号 随机号 筛选号 腕带 票据号 订单号 工单 档案 登记 标本 蜡块 胚胎编号 透析号 接种证号 警号 学号 出生证
signer: >-
  {role} {role} {role} 报告 审核 录入 检查 操作 送检 采样 收样 核对 复核 发药 审方 开单 收费员 制单 打印 记录 交班 接班 值班 主班 麻醉 巡回 洗手 技师 诊断 医生 护士 司机 担架 调度 经办 随访
field: |
  {姓名|姓 名|患者|病人|受检者|交款人|就诊人|产妇|患儿|name|xm|NAME|被保险人|送检人|献血者|申请人}{c}{Patient}
  {姓名|患者|name}{c}{Patient}{s}{性别{c}|}{男|女}{s}{年龄{c}|age{c}|}{Old}
  {Patient}{s}{男|女|M|F}{s}{Old}{s}{{Trade}|{Near}|{Num}|{complaint}|{Phone}}
  {{1-60}床|{1-60}#|+{1-9}床|抢{1-6}|{1-30}号|{1-20}.}{ |}{Patient}{s}{{Old}|{Num}|{complaint}}
  {number_label}{c}{Num}
  {number_label}{c}{Num}{s}{{time_label}{c}|}{{Moment}|{Stamp}|{Day}}
  {时间|日期|接警|呼叫|出车|到达|采集|接收|报告|打印|入科|上机|下机|开始|结束|预约|就诊|date|rq}{c}{{Moment}|{At}|{Day}|{Stamp}}
  {地址|住址|地点|现场|现住|户籍|接车地点|事发地|addr|来自|籍贯}{c}{{Scene}|{Addr}|{Near}}
  {电话|手机|联系|Tel|tel|联系人电话|回电|主叫|微信|phone}{c}{Phone}
  {单位|工作单位|公司|学校|参保单位}{c}{{Firm}|{Firm}|{School}}{{s}{职业|工种|岗位}{c}{Title}|}
  {职业|工作|job}{c}{Trade}
  {Abbr}{|{dept}}{s}{门诊收费票据|检验报告|处方笺|转诊单|出院证|体检报告|检查申请单|输血记录单|(专用章)|疾病证明}
  {送检|转出|转入|来源|首诊|送往|外院|定点医院}{c}{Abbr}
  {signer}{c}{Signed}{s}{signer}{c}{Signed}
  {身份证|证件号|sfz}{c}{Card}
  {Num}{,|，| |;}{Patient}{,|，| |;}{男|女|1|2}{,|，| |;}{AGE:{1-95}}{,|，| |;}{{Day}|{Stamp}}{,|，| |;}{{complaint}|{dept}|{Near}}
  {科室{c}{dept}|床号{c}{1-60}|费别{c}{自费|职工医保|居民医保|新农合}|标本{c}{血清|全血|尿|痰}|血型{c}{A|B|O|AB}|民族{c}{汉|回|苗|壮|藏}}
signature: |
  {signer}{c}{Signed}
  {signer}{c}{Signed}{s}{signer}{c}{Signed}{{s}{Moment}|}
  {Signed}{/|、| |+}{Signed}
  {—|--|/|by |@|}{Signed}{ {Day}| {At}| {Moment}|}
  {Abbr}{{dept}|}{ |\n}{{咨询|电话|预约}{c}{Phone}|{Day}}
sentence: "{handover} {handover} {chat} {chat} {story} {story} {story} {slip} {slip}"
handover: |
  {1-60}床{ |}{Anyone}{gap}{complaint}{gap}{state}{。|；|}
  {1-60}床{Anyone}{state}，{1-60}床{Anyone}{state}{。|}
  {新收|转入|急诊来的|加床|重点看|危重|明日手术|今日出院|发热的有|欠费}{：|}{Anyone}{、{Name}|、{Name}、{Name}|{gap}{Old}}{gap}{state}
  {Anyone}{state}{，|。| }{Staff}{看过|已知|说先观察|让加一组液|来过了|不在|交代{At}再测}{。|}
  {At}{ |}{Anyone}{诉{symptom}|呼叫|体温{37.5-40.0}|摔倒在卫生间|返回病房|送手术室|血压{70-200}/{40-110}}，{报|已叫|电话告知|通知|喊了}{Staff}，{At}{好转|复测正常|用药}。
  {{At}|{Day}|{Moment}}{抽的血|插的管|置的尿管|拔的引流|打的止痛针|下的胃管|输完的血|做的{exam}|开始用{brand_drug}}，{{At}|{Day}}{复查|到期|要换|再评估|停}{。|}
  {Anyone}的{血|片子|病理|押金|医保卡|药|腕带|儿子|老伴|床位|病历|会诊单|同意书}{还没到|在护士站|找不到了|已经送去了|给{Staff}了|{Day}才能出}{。|}
  {Staff}{的病人|组|管的|收的|那台|门诊收的|介绍来的}{Anyone}{state}{。|}
  {Staff}{Day}{值班|休息|门诊|不在|出差|夜班}，{有事找|改找|换|由}{Staff}{代管|顶|}{（{Phone}）| {Phone}|}
  {夜班|白班|一线|二线|值班|主刀|麻醉|巡回|跟车}{ |：|}{Signed}{/|、| }{Signed}{，备班{Signed}|}
  {Anyone}{和|跟|与}{Anyone}{换了床|名字很像别弄混|吵起来了|是一家人|同一天手术}{。|}
  {危急值|检验科来电|CT室报|血库通知|病理电话}{：| |}{Patient}{ |，}{reading}，{At}{接|接报|已报}{{Staff}|}{。|}
  {Abbr}{转来|送来|要转|打电话来说有}{一个|个|的}{complaint}{，{Old}|，叫{Patient}|}，{大概{At}到|{Day}过来|在路上}{。|}
  {Anyone}{之子|之女|之婴|宝宝|BB|大宝|小宝}{gap}{Young}{gap}{黄疸{8.0-20.0}|吃奶好|蓝光中|体重{2.0-4.2}}{。|}
  {Nick}{今天|晚上|刚才|又|一直}{不吃饭|闹着出去|躲在厕所抽烟|跟人吵架|情绪不错|藏药|喊疼|来问结果}，{劝了一会儿|已告诉{Staff}|多留意}。
chat: |
  {患者|家属|用户|问|妈妈|患}{：|:}{Staff}{你好|您好|在吗|早|}{，| |}我是{{Day}|{Period}|}{找您看过的|出院的|做手术的|{1-60}床|}{Anyone}{的{kin}|}{，| }{想问下{exam}结果|药吃完了怎么办|{complaint}要紧吗}
  {患者|用户|问|家属}{：|:}{我|我妈|我爸|我老公|我老婆|我奶奶|本人{男|女}}{今年|}{Old}{了|}{ |，}{Then}{查出|开始|做的|得了}{complaint}{ 怎么办|，严重吗|}
  {妈妈|爸爸|家长|问}{：|:}{{Pet}|我家{Pet}|宝宝{Pet}|{PtGiven}}{{Young}了|现在{Young}|}{ |，}{又咳嗽了|拉了{2-8}次|不肯吃奶|烧到{38.0-40.0}|身上起红点|今天好多了}{\n医生：{Pet}精神怎么样|}
  {{Pet}|{Nick}|{PtGiven}}{妈妈|爸爸|奶奶|家长|妈}{：|你好，|，}{{Day}记得带孩子{errand}|孩子昨晚没再烧|疫苗约在{Day}|雾化还要做吗}
  {我|我们|他|人}{现在|还|一直|}{在|住|住在|回了|刚到}{Near}{|这边|老家|乡下|打工|出差}{ |，}{过去不方便|能不能在{Abbr}查|{Day}才能回来|离{Abbr}近|药能寄吗}
  {之前|上次|{Then}|}{在|去|去了|跑了趟}{Abbr}{看的|查的|做的|住过院|也看过|开的药}{ |，}{说是{disease}|没查出来|让我们转{Abbr}|医生姓{Sur}|{Staff}给看的}
  {我是|他是|我老公是|本人|我就是个|我爸以前是}{{Title}|{Doing}的}{ |，}{天天站着|经常熬夜|请不了假|吃饭不规律|灰尘大|能上班吗|要出力}
  {我|他|她}{平时|一直|在{Near}|在{Firm}|白天|以前}{{Doing}|做{Title}|当{Title}|干{Title}}{ |，}{没时间来|{Day}才休息|干了{2-30}年|停不下来}
  {医生|医|答|护士|客服}{：|:}{那你|你|您|}{{Day}|{Moment}}{过来|来找我|{errand}|挂{Staff}的号|去{Abbr}}{吧|，带上医保卡|，到了打{Phone}|}
  {Name}{：|:| {At}\n| {Moment}\n}{@{Anyone} |}{{ward_talk}|{state}|{Anyone}{state}}
  {@{Name}|@{Sur}{staff_address}|{Staff}|{Nick}}{ |，}{帮忙看下|麻烦开一下|你那个|帮我盯着}{1-60}床{{Name}|}{的医嘱|的血|的片子|}
  {我电话|我手机号|我的号码是|打这个|留个电话|有事打|加我微信|他儿子电话|换号了 新号|回我电话}{ |：|}{Phone}{ 谢谢|，姓{Sur}| 找{Anyone}|}
  {寄到|地址是|送到|我家在|你们到}{{Addr}|{Scene}}{ |，}{{Name}收|收件人{Name} {Tel}|就行|楼下等}
  {名字叫|我叫|他叫|患者叫|挂号用的名字是|报一下名字}{Patient}{ |，}{{number_label}{是|}{Num}|身份证{Card}|尾号{ID:{#4}}|{Full}生的|{Old}}
  {末次月经|上次例假|大姨妈|预产期|同房|手术|最后一针|上次复查}{是|在|}{Day}{ |，}{到现在没干净|{Day}测的两条杠|这次推迟了|下次是不是{Day}}
  {约的|改到|能不能改成|排到|抢到了|本来是}{{Day}|{Moment}}{的号|的{exam}|}{ |，}{{Day}有事|可以吗|{Staff}的|来不了}
story: |
  {下一个|这个病人|这位|接下来是|患者|病人叫|嗯这个是|新病人|再说}{Patient}，{男的|女的|男|女|}，{Old}，{{Near}人|{Near}来的|{Trade}|家是{Near}的|是个{Title}}，{complaint}{span_of_time}。
  {Then}{的时候|那天|前后|左右|}{在|去|从}{Near}{玩|干活|走亲戚|喝喜酒|赶集|回来|旅游|上坟|钓鱼}{的时候|以后|}{complaint}，{没当回事|自己买了{brand_drug}吃|拖到{Day}才来}。
  {先|当时|后来|家里人|连夜}{送到|去了|在|拉到|带去}{Abbr}，{拍了个片子|说治不了|住了{2-20}天|输了几天液|做了{operation}}，{又转到{Abbr}|{Day}转过来|让来我们这儿|{Day}出的院}。
  {他|她|这个人|病人}{以前|年轻时|原来|一直|退休前|这几年}{是|在{Near}|在{Firm}|}{{Doing}|当{Title}|做{Title}|干{Title}}{的|}，{有{2-40}年了|不戴口罩|烟酒都来|现在不干了}。
  {陪他来的是|送来的是|签字的是|联系人是|照顾她的是|打电话的是}{他|她|}{kin}{叫|}{{Name}|{Nick}}，{{Title}|在{Near}{Doing}|电话{Phone}|{Old}|也说不清楚}。
  {Then}{做的|做过|查出来|得过|生的|装的|开始}{{operation}|{disease}|支架|老二|透析}，{在{Abbr}做的|是{Staff}做的|{Then}又犯了|一直吃{brand_drug}}。
  {我跟|已经和|刚跟|等会儿问}{Staff}{说了|商量过|打过招呼|汇报了|}，{安排在|定在|争取|让他}{{Day}|{Moment}}{手术|{errand}|转过去}。
  {村里人|大家|工友|家里|邻居}{都叫他|喊她|叫他|管他叫}{“{Nick}”|{Nick}}，{大名|真名|身份证上是|全名}{Patient}。
  {Patient}{，|}{汉|苗|回|壮|彝|侗|满|土家|布依|畲|傣|白}族{，|}{{Title}|{Old}|{Near}人}，{complaint}。
  {Foreign}{（{Foreign}）|}，{{abroad}籍|{Near}人|{维吾尔|藏|蒙古|彝|哈萨克|傣}族|{Old}}，{{Trade}|{kin}{Foreign}翻译|不懂汉语}，{complaint}{span_of_time}。
  {{Pet}|患儿{Pt}|{PtGiven}}{，| }{Young}{，| }{在{School}上学|{Day}在{Scene}玩时摔伤|{kin}带来|{Day}打过疫苗}，{complaint}。
  {At}{左右|许|的时候|}{在|于}{Scene}{被发现倒地|被电动车撞了|跟人打架|突然晕倒|从架子上掉下来|落水}，{路人|工友{Nick}|{kin}|保安{Sur}师傅}{打的120|送来|报的警}。
  {{Sur}{family_address}|{Nick}|{PtGiven}}{说|讲|觉得|反映|自己说}{这两天|{Day}开始|从{Period}起|}{complaint}，{想等{Day}过了再来|不想让{kin}知道|{kin}{Name}在{Near}回不来}。
  {家里|父亲|母亲|哥哥|姐姐|爷爷}{Old}{走的|得的{disease}|还健在|中过风}，{他自己|她|本人}{今年|才|已经|快}{Old}{了|}。
  {随访|回访|电访|上门}{Anyone}{，|：| }{Day}{没人接|是{kin}接的|已搬到{Near}|在{Abbr}住院|说挺好的|已去世}，{{Day}再打|改打{Phone}|下次{Period}}。
  {Patient}{，| }{{Firm}|{School}}{的|}{{Title}|}{，| }{体检发现|单位组织体检|入职查出|工伤}{{disease}|{reading}}，{已通知{Anyone}|{Day}电话告知}。
slip: |
  {Patient}{ |，}{男|女}{ |，}{Old}{ |，}{{Trade} |{Near} |}{complaint}{ |，}{{Day}{errand}|{Phone}|{Staff}}
  {Patient} {Num} {{exam}|{complaint}|{brand_drug}|{procedure_name}} {{Day}|{At}|{Signed}}
  {Day}{ |}{Patient}{ |}{errand}{，|；| }{Day}{ |}{Patient}{ |}{errand}
  {Day}{ |}{{exam}|{reading}|{brand_drug}|入院|{procedure_name}}{，|；| |→}{Day}{ |}{{reading}|出院|停药|转科|复查}{{，|；| }{Day}{ |}{reading}|}
  {At}{接报|出车|发车|派车} {At}{到现场|到达} {Scene} {{At}返院|送{Abbr}|{complaint}}
  {车号|车牌|肇事车|急救车|对方车辆}{ |：|}{ID:{plate}}{ 司机{Anyone}|，交警{Sur}警官|}
  {number_label}{ |：|}{Num}{ |，}{Patient}{ |，}{左乳|胃窦|宫颈|结肠|甲状腺|淋巴结}{：| }{良性|腺癌|炎症|待免疫组化|切缘阴性}{。| }{At}{电告|报|口头告知}{Staff}
  {受试者|入组号|患者缩写|姓名缩写|筛选}{ |}{{Num}（{PERSON:{@3-4}}）|{PERSON:{@3-4}} {Num}|{Num}}{ |，}{Day}{签知情|给药|出组|随机|完成访视}{，{CRC|PI|研究者|CRA}{ |}{Name}|}
  {下次|复诊|拆线|复查|下一针|取环|返院|报到}{ |：|时间}{{Day}|{Moment}}{ |，}{找{Staff}|{Abbr}|{dept}|咨询{Phone}}
  {已|已经|}{电联|短信通知|微信告知|转告|通知}{{Anyone}|{kin}{Name}|单位{Anyone}|村医{Name}|班主任{Sur}老师}{（{Phone}）| {Phone}|}{，{At}|，未接|}
  {起搏器|泵|植入物|晶体|血袋|耳蜗|仪器|瓣膜}{ {device}|}{ |，}{SN|S/N|序列号|编号|机身号}{ |：|:}{Num}{，{Day}植入|}
  {Abbr}{ |}{{Day}|{Period}}{ |}{exam}{：| }{{disease}|{reading}|未见异常}{；{Abbr}{ |}{exam}{同前|待取}|}
  {住院|治疗|休假|隔离|用药}{时间|日期|}{ |：}{{Day}|{Full}}{-|~|至| 至 |到}{{Day}|{Full}}{ 共{2-30}天|}
  {籍贯|老家|来自|户口在|常住}{Near}，{{Period}|}{来|到|在}{Near}{{Doing}|打工|带孙子|上学|定居}
clinical: |
  {specialty_term}{。|}
  {specialty_term}{。|}
  {specialty_term}；{specialty_term}。
  {ward_talk}{。|}
  {ward_talk}{。|，{state}。}
  {医生|患者|家属|护士}{：|:}{ward_talk}
  {{common_clinical}|{lookalike}}
