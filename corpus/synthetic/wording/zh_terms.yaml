# Hard negatives from the specialties: brands, devices, titres, gene variants, scales and herbs. None of it is PHI.
brand_drug: >-
  拜新同 络活喜 倍他乐克 康忻 雅施达 洛汀新 美卡素 傲坦 可定 舒降之 益适纯 倍林达 拜瑞妥 泰毕全 克赛 速碧林 万爽力 欣康 诺欣妥 格华止 拜唐苹 亚莫利 达美康 捷诺维 安达唐 欧唐静
  来得时 优泌乐 诺和灵 甘舒霖 诺和力 耐信 洛赛克 潘妥洛克 达喜 吗丁啉 思密达 杜密克 美常安 培菲康 优思弗 思美泰 博路定 韦瑞德 贺普丁 沐舒坦 普米克 万托林 爱全乐 舒利迭 信必可 思力华
  顺尔宁 开瑞坦 西替利嗪 美林 泰诺林 芬必得 西乐葆 扶他林 凯纷 特耐 奥施康定 多瑞吉 乐瑞卡 弥可保 美多芭 森福罗 安理申 德巴金 开浦兰 得理多 利必通 再普乐 维思通 左洛复 百忧解 来士普
  怡诺思 黛力新 思诺思 佳乐定 力月西 得普利麻 美平 特治星 稳可信 斯沃 拜复乐 可乐必妥 希舒美 大扶康 威凡 科赛斯 达菲 赫赛汀 美罗华 安维汀 易瑞沙 泰瑞沙 格列卫 希罗达 乐沙定 泰素 健择
  力比泰 可瑞达 欧狄沃 艾瑞卡 瑞白 特比澳 益比奥 罗盖全 钙尔奇 福善美 密盖息 赛治 甲强龙 得宝松 骁悉 普乐可复 新山地明 纷乐 爱若华 修美乐 哈乐 保列治 达芙通 优思明 补佳乐 欣母沛 爱乐维
  百多邦 派瑞松 达克宁 尤卓尔 海露 贝复舒 典必殊 施图伦 善宁 思他宁 凯时 恩必普 尼膜同 敏使朗 西比灵 金纳多 合心爽 异舒吉 亚宁定 佩尔 西地兰 新活素 苏麦卡 开同 立止血 瑞代 能全力 安素 卡文
herbal_drug: >-
  片仔癀 王老吉 雷允上六神丸 同仁堂牛黄清心丸 季德胜蛇药片 马应龙痔疮膏 京都念慈菴 潘高寿川贝枇杷膏 冯了性药酒 王氏保赤丸 梁财信跌打丸 史国公药酒 胡庆余堂膏方 周公百岁酒
  东阿阿胶 藿香正气水 复方丹参滴丸 麝香保心丸 速效救心丸 稳心颗粒 通心络 血塞通 喜炎平 热毒宁 痰热清 醒脑静 参麦 生脉饮 逍遥丸 乌鸡白凤丸 桂林西瓜霜 广州蛇药 西黄丸 华蟾素 雷公藤多苷
  百令胶囊 黄葵胶囊 尿毒清 仙灵骨葆 独一味 三九胃泰 蒲地蓝 小儿豉翘 丁桂儿脐贴 孔圣枕中丹 李氏清暑益气汤 华佗再造丸 万通筋骨片 奇正消痛贴
herb: >-
  黄芪 白术 党参 当归 川芎 杭白芍 怀牛膝 川贝母 浙贝母 辽细辛 关黄柏 广藿香 云茯苓 淮山药 杭菊花 建泽泻 北沙参 南沙参 宣木瓜 岷当归 潞党参 台乌药 苏叶 常山 徐长卿 刘寄奴 杜仲 牛蒡子
  马齿苋 夏枯草 金银花 白头翁 王不留行 路路通 高良姜 石菖蒲 钱币草 胡黄连 罗汉果 何首乌 秦艽 秦皮 田七 毛冬青 龙胆草 雷丸 江枳壳 周氏回生丹 苍术 厚朴 砂仁 远志 合欢皮 郁金 佩兰 辛夷 景天
device: |
  {Drager|Maquet|Hamilton|PB|Philips|ResMed|科曼|谊安|鱼跃|瑞思迈|德尔格|伟康}{ |}{{Evita|Savina|Servo-i|Trilogy|Stellar} {V|}{1-9}00|{@1}{1-9}{0|00|40}}
  {GE|Siemens|西门子|飞利浦|东芝|佳能|联影|日立|东软|开立}{ |}{{Revolution|Optima|Discovery|SOMATOM|Skyra|Prisma|Ingenia|Aquilion|Voluson|LOGIQ|Vivid|uCT|uMR}{ {@1}{8-95}| {1-9}{#2}|}}{| 3.0T| 64排| 1.5T}
  {Olympus|奥林巴斯|富士|宾得|Storz|Wolf|史赛克|蔡司|徕卡|爱尔康}{ |}{GIF|CF|BF|EG|TJF|OPMI|IOL}-{@1-2}{1-9}{#2}{{@1}|}
  {美敦力|雅培|波科|强生|爱德华|百多力|微创|乐普|泰尔茂|库克|巴德|贝朗|施乐辉|捷迈|威高|大博|柯惠}{ |}{{Resolute|Xience|Firebird|Synergy|Sprinter|Runthrough|Sion|Solitaire|PFNA|LCP|Gemini|Echelon|Hem-o-lok}|{@2-4}{#2-4}}{ {2.0-4.0}×{12-38}|}
  {费森尤斯|金宝|尼普洛|东丽|日机装|百特|健帆}{ |}{4008S|5008|AK{96|98|200}|FX{60|80|100}|DBB-{06|27}|HA{130|280|330}|Prismaflex}
  {罗氏|贝克曼|雅培|希森美康|Sysmex|梅里埃|安图|Bio-Rad|ABI}{ |}{AU{5800|680}|XN-{1000|9000}|i{1000|2000}|e{411|601|801}|VITEK 2|7500|CS-{2500|5100}}
gene: EGFR KRAS BRAF TP53 BRCA1 BRCA2 ALK PIK3CA JAK2 FLT3 NPM1 MTHFR GJB2 SLC26A4 ATP7B PAH DMD SMN1 SCN1A MYH7 LDLR CYP2C19 UGT1A1 HBB RET IDH1 KIT NOTCH3 FBN1 COL4A5
variant: |
  {gene}{ |基因}{c.{#3-4}{G>A|C>T|A>G|T>C|delC|dupA|_{#4}del}|p.{@1}{#2-3}{@1}|{@1}{#3}{@1}|{2-21}号外显子缺失|exon{2-21}|*{1-3}/*{1-17}|rs{#5-8}}{杂合|纯合|突变|阴性|，丰度{1.0-45.0}%}
  NM_{#6}.{1-5}{:|：}c.{#3-4}{G>A|C>T|del}{（p.{Arg|Gly|Leu|Val}{#3}{His|Ter|Cys|Met}）|}
  {核型|染色体}{46|47|45},X{X|Y}{,+{13-21}|,t({1-11};{12-22})(q{11-35};q{11-25})|,del({5-20}q)|,inv(9)(p12q13)|}{[{5-20}]|}
  HLA-{A|B|DRB1|DQB1}*{01-58}:{01-09}{阴性|相合|/{01-58}:{01-09}}
  {chr{1-22}:{#7-8}-{#7-8}|{1-22}{p|q}{11-26}.{1-3}}{缺失|重复}{0.2-9.9}Mb
  {HPV{16|18|52|58|33}{、|/}{31|35|39|51|56}|BCR-ABL P210|PML-RARA|CD{17|41-42|71-72}|MSI-H|PD-L1 22C3}{阳性|阴性|（+）}
titre: |
  {ANA|RPR|TRUST|抗A效价|抗B效价|冷凝集|肥达O|外斐OX19|支原体抗体|布病试管凝集|隐球菌荚膜抗原|ANCA|TPPA}{ |滴度|}1{:|：|∶|/}{2|4|8|16|32|64|80|128|160|320|640|1280}{|（+）|→1:{2|4|8}}
  {唐筛|T21|T18|风险值|NTD}{ |}1{/|:}{#3-5}
  {稀释|配比|按|比例|吸呼比|按压通气比}{1-4}{:|：}{1-30}
scale: >-
  SOFA CURB-65 Wells Caprini Padua HAS-BLED GRACE TIMI Ranson BISAP Alvarado Harris Lysholm Constant JOA ODI ASIA Frankel mRS Hoehn-Yahr UPDRS EDSS Berg Brunnstrom FIM Lovett
  HAMD HAMA PANSS PHQ-9 SCL-90 PSQI Epworth ECOG KPS NRS2002 Norton Waterlow RASS Steward Aldrete ASA Cormack Tanner Gesell Bayley Ballard Silverman IPSS PASI DAS28 SLEDAI CAT mMRC ISS
procedure_name: >-
  Dixon Hartmann Ivor-Lewis McKeown Lichtenstein Bassini Kasai Ladd Nuss Fontan Glenn Ross David Maze Bankart Latarjet Ilizarov Ponseti Hassab Milligan-Morgan Bricker Caldwell-Luc
  LEEP ESD ERCP PCNL TACE TIPS PKP UKA THA TKA OLIF VATS CABG TAVI LAAC RFCA EVAR FESS PPV Phaco LSG PPH
instrument: Allis钳 Babcock钳 Kelly钳 Satinsky钳 Debakey镊 Veress针 Trocar Foley管 Fogarty导管 Swan-Ganz导管 Mayfield头架 克氏针 斯氏针 Hohmann拉钩 Cobb剥离子 双J管 T管 Amplatz鞘 Judkins导管
number: "{1-30} {1-99} {0.1-19.9} {10-250}"
reading: |
  {LVEDD|AO|RV|PA|LVPW|FS|PASP|BPD|FL|AC|HC|AFI|NT|CRL|S/D|RI|PSV|IMT|CTR}{ |}{number}
  {FiO2|PEEP|VT|PS|f|Pplat|CVP|MAP|ICP|ScvO2|BIS|ETCO2|ACT|SVV|TMP|Kt/V|UF|BFR}{ |}{number}
  {FEV1|FVC|FEV1/FVC|DLCO|AHI|FeNO|BMD|T值|SUVmax|CT值|ADC|Qmax|PVR|ABI}{ |}{number}
  {Na|K|Cl|Ca|Mg|Glu|Cr|UA|TG|LDL|Alb|TB|DB|PT|APTT|Fib|D-D|Lac|ESR|FT3|FT4|E2|P|LH|FSH|AMH}{ |}{number}
  {OD|OS|右眼|左眼|VOD|VOS}{ |}{{0.1-1.2}|-{0.50-9.00}DS/-{0.25-2.50}DC×{5-180}|{10-28}mmHg|C/D {0.3-0.8}}
# Made-up brands and transliterated terms, so that an unknown word is not taken for a name.
brand_character: 乐 宁 欣 舒 康 泰 克 灵 通 达 美 佳 特 力 唯 安 伊 可 新 贝 诺 瑞 普 迪 优 妥 平 定 施 金 万 红 百 赛 得 爱 立 维 芬 林 罗 曼 思 雅 喜 必 福 奥 利 捷 益 顺 威 希 悦 强 坦
any_brand: "{brand_drug} {brand_drug} {herbal_drug} {brand_character}{brand_character}{brand_character} {brand_character}{brand_character}{brand_character}"
dose: |
  {||| {1-4}片| {5-500}mg| {0.1-2.5}| 1支|{1-50}| qd| bid| tid|胶囊|颗粒|软膏|滴眼液| 每晚| 外用| 已停| 在用}
acupoint: 足三里 合谷 三阴交 曲池 太冲 阳陵泉 关元 内关 中脘 风池 血海 商阳 丰隆 公孙 孔最 曲泽 尺泽 阳白 颊车 印堂 安眠 承山 昆仑 太白 侠白 梁丘 章门 期门 秩边 悬钟 陶道 金门 华盖 夹脊 阿是穴 十宣
named_term: |
  {latin_eponym}{|-{western_surname}}{分型|分级|征|试验|法|线|孔|间隙|三角|指数|评分|吻合|切口|钳|管|综合征|标准|现象|小体|体位| {Ⅰ|Ⅱ|Ⅲ}型| {1-4}级| {1-20}|(+)|(-)}
  {western_surname}{|-{western_surname}}{分型|分级|征|试验|法|线|孔|间隙|指数|评分|吻合|切口|钳|管|综合征|现象| {Ⅰ|Ⅱ|Ⅲ}型| {1-4}级|(+)|(-)}
  {procedure_name}{|术|+{procedure_name}}
  {{han_eponym}|{any_surname}氏}{术式|手法|位|征|分型|针法|正骨|疗法|试验|液|线}
  {东京|巴黎|罗马|米兰|维也纳|亚特兰大|芝加哥|牛津|匹兹堡|多伦多|柏林|悉尼|巴塞罗那|洛杉矶|伯明翰|爱丁堡|杭州|上海|北京|广州|香港}{标准|分型|分级|共识|量表|评分|分期|定义|方案|株}
  {山田|佐野|工藤|井上|田中|小林|铃木|渡边|长谷川|大岛}{分型|分类|量表|球囊|法}
  {scale} {0-30}
  {{instrument}|{device}}
row_item: |
  {any_brand}{dose}
  {any_brand}{dose}
  {named_term}
  {named_term}
  {reading}
  {reading}
  {{@2-4}|{@2-3}{1-40}|{@1-2}{#2}-{1-40}|{english_words}}{(+)|(-)|阴性|阳性| {number}|正常}
  {{acupoint}|{herb}{3-30}|{exam}|{disease}|{symptom}|{dept}|{sign}}
  {流量|压力|剂量|频率|深度|温度|体重|总量|浓度|时长|功率|阻抗|刻度|型号|规格|库存|金额|余量|入量|出量}{| }{{number}|{number}|{#3-4}|{1-9},{#3}.{#2}|{number}/{number}|{1-20}×{5-200}}
row: |
  {row_item} {row_item} {row_item}{| {row_item}| {row_item} {row_item}}
  {row_item} {row_item} {row_item}{| {row_item}| {row_item} {row_item}}
  {row_item}{，|、|；}{row_item}{，|、|；}{row_item}
  {带药|用药|开|予|医嘱|目前吃|自备|备}{ |：|}{any_brand}{dose} {any_brand}{dose} {any_brand}{dose}
  {血糖|体温|七点血糖|尿量|胆红素|白细胞|眼压|乳酸|血钾|各点读数|三餐后}{ |：}{3.1-12.9} {3.1-12.9} {3.1-12.9}{| {3.1-12.9}| {3.1-12.9} {3.1-12.9}}
  {取穴|针|灸|贴敷|埋线}{ |：}{acupoint} {acupoint} {acupoint}{| {acupoint}}
  {截石位|宫颈|肛缘|角膜缘|乳头外侧}{1-6}{ |、}{7-9}{ |、}{10-12}点{活检|痔核|缝合|处结节}
specialty_term: |
  {row}
  {row}
  {row}
  {row}
  {row}
  {row}
  {row}
  {row}
  {brand_drug}{ |}{{1-4}片|{5-500}mg|{0.1-2.5}|半片|{1-2}支|{4-30}u|{50|80|160}/{4.5|5|12.5|250}}{ qd| bid| qn| st|，早晚各一次| 泵入|}，{brand_drug}{已停|照旧|减半|换成{brand_drug}|没货了|自备}
  {吃的|在用|开了|带了|加了|过敏药物：|停|医保不报}{brand_drug}{、|和|+| }{brand_drug}{|、{herbal_drug}|、{brand_drug}}
  {自服|外用|家里有|另配|间断吃}{herbal_drug}{、{herbal_drug}|和{brand_drug}|}{，效果一般|无效|后好转|}
  {herb}{6-30}{ |g，}{herb}{6-30}{ |g，}{herb}{3-15}{ |g，}{herb}{3-15}{|，{3-14}剂|，水煎服}
  {宗|仿|取|师|参}{仲景|东垣|叶天士|张锡纯|王清任|李时珍|孙思邈|朱丹溪|吴鞠通|傅青主|《金匮要略》|《伤寒论》}{之法|方意|所论|经验}，{健脾化湿|活血通络|滋阴降火|温阳利水}
  {设备|仪器|机型|使用|用|换用|植入|上机|}{：|}{device}{，{reading}|，运行正常|，参数同前|}
  {variant}{，{variant}|；{titre}|}
  {titre}{，{titre}|，{reading}|}
  {scale}{ |评分|}{0-30}{分|级|/{30|56|66|100|126}|}{，| }{scale}{ |}{0-30}{分|}{，{scale} {1-9}|}
  {reading}{ |，}{reading}{ |，}{reading}{| {reading}}
  {{1-12}间|{1-5}号台|第{1-4:zh}台|接台|急诊加台|拟行}{ |}{procedure_name}{术|}{+{procedure_name}|，备{instrument}|，要{instrument}{1-4:zh}把|，预计{1-6}h}
  {血糖|尿量|引流|胃液|心率|体温|入量|胰岛素|三餐前}{ |}{number}{/|-|、|→}{number}{/|-|、|→}{number}{|/{number}}
  {{11-18}|{21-28}|{31-38}|{41-48}}{、{21-28}|-{14-17}|/{36-38}|}{ |}{深龋|根管治疗|松动Ⅱ度|全瓷冠|种植|阻生|树脂充填|PD {3-7}mm}{，{Nobel|ITI|Osstem|登腾|3M Z350|Protaper F2} {3.3-4.8}×{8-12}|，比色{A|B}{1-3}|}
  {宫口{1-10}|先露{-|+}{0-3}|胎心{120-160}|宫缩{20-50}/{2-6}|LOA|NST反应型|羊水{Ⅰ|Ⅱ}度}，{宫口{1-10}指|胎心{120-160}|内膜{5-14}|卵泡{10-22}×{10-20}|移植{1-2}枚{4AA|4BB|8C/Ⅱ}}
  {培养出|检出|回报}{金葡菌|鲍曼不动杆菌|肺克|铜绿|沙门菌|志贺菌|李斯特菌|马尔尼菲篮状菌|卫氏并殖吸虫|曼氏裂头蚴|耶氏肺孢子菌|诺卡菌|汉坦病毒|诺如|EB病毒|柯萨奇A16|恙虫病东方体}{，对{brand_drug}敏感|，MIC {1-16}|（{1-4}+）}
  {北方|西北|高原|沿海|南方|东北}{湿气重|气候干燥|地区多见|饮食偏咸|一带高发}，{三伏天|三九天|换季时|梅雨季|入冬后}{注意调养|容易复发|可以艾灸|少吃生冷}
  {每天|每晚|早晚|每周{1-3:zh}次|饭后|隔天|周一至周五|每周{一三五|二四六}}{打太极|练八段锦|做凯格尔运动|泡脚|透析|换药|做雾化|开诊|测血压}{{10-40}分钟|}
  {门诊时间|探视时间|抽血时间|服药时间}{：|}{{7-9}:00-{11-17}:30|每天下午{2-4}点到{5-7}点|早{6-8}晚{6-9}|工作日上午}
ward_talk: |
  {今天|今晚|明早|昨晚|刚才|下午|后半夜|一会儿|白班|夜班}{没什么事|睡得还行|又烧了一次|拉了{2-6:zh}次|吐了一回|不肯吃药|要复查电解质|记得催结果|有{1-4:zh}台手术|加了{1-3:zh}张床}
  {傍晚|清晨|年初|年底|月底|明日下午|今晨|次日上午|前天晚上|过年前|入冬后|当晚}{开始不舒服|再来|突然发作|才回来|安排手术|有所好转}
  {患儿|宝宝|病人|新生儿|产妇}{ |}{3-75}{kg|公斤|斤}，{阻断|手术|复苏|缺血|热缺血}{时间|}{ |}{10-120}{min|分钟| min}，{预计|禁食|观察}{2-12}{h|小时}
  {一般|像|凡是|很多}{{job}{job}|{job}、{job}|{5-8:zh}十岁以上的人|{3-6}岁以内的孩子|上了年纪的}{都容易这样|要特别注意|这种职业多见|不建议做}
  {1-60}床{要换药|液体没了|明天空腹|血压偏高|欠费了|家属不在|想出院|管子堵了|已转走|空着}，{1-60}床{术前准备|禁食|盯一下尿量|平稳|等病理|新收}
  {原有|现有|病区共}{20-60}人，{出院|转出}{1-9}{人|}，{入院|新收}{1-9}{人|}，{手术|病危|病重|一级护理}{1-9}{人|}
  {标本|申请单|处方|医嘱|条码|管子}{溶血了|凝了|贴错了|没签字|量不够|开重了|已作废|打不出来}，{请重开|麻烦重抽|已退回|先别执行}
  {好的|收到|嗯嗯|谢谢医生|知道了|在吗|麻烦了|辛苦|不客气|马上来|稍等|行|可以的|没事}{|，我再看看|，先观察|，明天再说|，有情况再说}
  {那个|就是|然后|嗯|他说|她说|反正}{肚子胀得厉害|老是头晕|吃不下东西|走两步就喘|晚上睡不着|身上痒|腿没劲|心里发慌}{，有{2-9:zh}{天|个月|年}了|，吃药也不管用|，以前没有过}
  {老人家|老爷子|老太太|小朋友|小伙子|阿姨|大爷|宝宝|小姑娘|老伴|阿婆|二宝|大宝|老大|老二|小孩|大姐}{不太配合|听力不好|精神还可以|自己能走|有点怕打针|一直哭|说不清楚|胃口好些了}
  {去|到|在|回}{县里|镇上|市里|省城|老家|大医院|社区|楼下药店|上级医院|附近诊所|村卫生室|外地|城里|乡下}{看过|查一下|拿的药|打的针|再说|住了几天}
  {合计|总费用|自付|统筹|押金|余额|单价|实收}{ |：|￥}{{#3-5}.{#2}|{1-99},{#3}.{#2}|{#3-4}元}{ 现金| 已结清|}
  {本报告仅对所检标本负责|仅供临床参考|盖章有效|请妥善保管|第{1-3}页 共{3-5}页|涂改无效|如有疑问请于{3-7}日内提出|版本{1.0-4.0}|批号见包装|国药准字H{#8}|GB/T {#4-5}}
  {C{1-6}D{1-21}|V{1-9}访视|D{1-14}|POD{1-9}|W{2-48}|第{1-4:zh}疗程}{ |，}{无AE|疗效PR|依从性好|已发药{14-90}片|CTCAE {1-3}级|按方案减量}
lookalike: |
  {measure}。
  {everyday}。
  {measure}，{everyday}。
  {everyday}，{measure}。
  {specialty_term}。
  {specialty_term}。
