# The lists that differ in Taiwan, Hong Kong and Macau. They replace those of the same name in the zh files.
# They are written in Simplified characters, and converted to Traditional when they are used.
tw_city: 台北市 新北市 桃园市 台中市 台南市 高雄市 基隆市 新竹市 嘉义市
tw_county: 新竹县 苗栗县 彰化县 南投县 云林县 嘉义县 屏东县 宜兰县 花莲县 台东县 澎湖县 金门县 连江县
tw_short: 台北 新北 桃园 台中 台南 高雄 基隆 新竹 嘉义 苗栗 彰化 南投 云林 屏东 宜兰 花莲 台东 澎湖 金门 马祖
tw_town: >-
  板桥 三重 中和 永和 新庄 新店 土城 芦洲 汐止 淡水 林口 三峡 士林 北投 内湖 万华 松山 信义 大安 文山 中坜 平镇 八德 龟山 杨梅 竹北 竹东 头份 丰原 大里 沙鹿
  西屯 北屯 员林 鹿港 草屯 埔里 斗六 虎尾 北港 朴子 民雄 永康 新营 麻豆 安平 凤山 左营 冈山 旗山 苓雅 潮州 东港 恒春 罗东 礁溪 苏澳 吉安 玉里 关山 马公
hk_area: >-
  沙田 大埔 屯门 元朗 荃湾 葵涌 青衣 将军澳 观塘 黄大仙 深水埗 旺角 油麻地 红磡 土瓜湾 九龙城 湾仔 北角 柴湾 香港仔 西环 天水围 粉岭 上水 马鞍山 东涌 氹仔 黑沙环
tw_place: "{tw_town} {tw_town} {place_character}{place_character}"
district: "{tw_city}{tw_place}区 {tw_city}{tw_place}区 {tw_county}{tw_place}{乡|镇|市}"
region: |
  {district}
  {district}
  {tw_short}
  {tw_short}{{tw_place}|}
  {tw_town}{区|镇|乡||}
  {{tw_city}|{tw_county}}
  {{新界|九龙|香港|}{hk_area}}
  {{abroad}|{city}|{municipality}|{province}{city}}
street: "{{spot}|中山|中正|民生|民权|忠孝|仁爱|复兴|光复|成功|自由|文化|建国}{路|街|东路|北路|路}{{1-5:zh}段|{1-4}段||}"
address: |
  {{100-983}|||}{district}{{spot}里{{1-25}邻|}||}{street}{{1-300}巷|}{{1-30}弄||}{1-400}{号|号|之{1-5}号}{{2-15}楼{|之{1-6}}|{2-12}F|}
  {district}{street}{{1-300}巷|}{1-400}号{{2-15}楼|}
  {tw_county}{tw_place}乡{spot}村{{1-15}邻|}{{spot}|}{1-99}{-{1-9}|}号
  {{tw_place}区|}{street}{{1-300}号|}
  {新界|九龙|香港|}{hk_area}{{spot}{邨|苑|花园}{{spot}楼|第{1-9}座|{@1}座}|{spot}{道|街}{1-300}号{spot}大厦}{{2-38}楼{{@1}|{01-20}}室|{2-30}{01-20}室|}
landmark: |
  {{tw_short}|}{spot}{夜市|公园|市场|渔港|国小操场|步道|宫|庙|车站|科学园区|工业区|部落|农场}
  {street}{与{street}{路口|交叉口}|口}
  {{tw_short}|}{hospital_brand}{养护中心|安养中心|安老院|长照中心|老人之家|日照中心}
  {{hk_area}{街市|码头|港铁站}|{spot}{邨|苑}}
employer: |
  {{tw_short}|}{brand}{trade}{股份有限公司|公司|有限公司|工厂|企业社|工业|}
  {brand}{客运|人寿|银行|营造|半导体|光电|餐厅|货运|保全|航运|建设}{公司|}
  {{tw_city}|{tw_county}}{政府|警察局|消防局|环保局|农会}
school: "{{tw_short}||}{spot}{国小|国中|高中|高工|高商|幼儿园|科技大学|大学|书院}"
tw_hospital_kind: 医院 医院 医院 综合医院 纪念医院 基督教医院 医学中心 联合医院 荣民医院 儿童医院 妇幼医院 疗养院
hospital: |
  {{tw_short}|{tw_town}|}{hospital_brand}{tw_hospital_kind}
  {{tw_short}|{tw_town}|}{hospital_brand}{tw_hospital_kind}
  {{hospital_brand}医疗{财团|社团}法人|财团法人|卫生福利部|部立|国军|{tw_city}立}{{tw_short}|{hospital_brand}}医院
  {国立|}{spot}{大学|医学大学}附设医院{{tw_short}分院|}
  {hospital_brand}医院{tw_place}{分院|院区}
  {{tw_town}|}{{hospital_brand}|{person}|{surname}}{|内科|小儿科|耳鼻喉科|妇产科|骨科|眼科|家医科|中医|牙医|联合}诊所
  {{tw_place}{区|乡|镇}卫生所|{hospital_brand}{护理之家|产后护理之家|洗肾中心|健检中心|居家护理所}}
  {{tw_short}{hospital_brand}|{place_character}{大|医|总}{医院|附医}}
  {{hk_area}{hospital_brand}医院|{hk_area}普通科门诊诊所|{hospital_brand}医院}
  {romanised_word} {General Hospital|Memorial Hospital|Hospital|Medical Center|Clinic|University Hospital}
romanised_surname: Chen Lin Huang Chang Lee Wang Wu Liu Tsai Yang Hsu Cheng Hsieh Kuo Chiu Tseng Liao Lai Chou Yeh Su Chan Wong Cheung Lau Ng Leung Ho Lam Tsang Yip Tan Lim
romanised: Chih Ming Wei Yu Ting Hsiao Mei Ling Chun Hung Chia Hao Yi Shu Fen Wen Chieh Kai Hsin Jen Tzu Ka Wai Man Siu Kwok Wing Yan Ho Chi
romanised_lower: chih ming wei yu ting mei ling chun hung hao yi fen wen chieh kai hsin jen an ho shan
romanised_word: |
  {romanised}{romanised_lower}
  {romanised}-{romanised}
  {Taipei|Taichung|Tainan|Kaohsiung|Hualien|Hsinchu|Kowloon} {romanised}{romanised_lower}
western_person: |
  {romanised_surname} {romanised}-{{romanised}|{romanised_lower}}
  {romanised}-{romanised} {romanised_surname}
  {romanised_surname}{,|} {romanised} {romanised}
  {western_given} {{romanised_surname}|{western_surname}}
  {{@1}.{@1}. {romanised_surname}|{romanised_surname} {@2}|{romanised_surname}, {romanised}-{romanised}}
  {Siti|Dewi|Nguyen Thi|Maria|Sri|Ani|Tran Van|Nur} {Aminah|Lestari|Hoa|Santos|Wahyuni|Lan|Cruz|Hayati}
minority_name: |
  {foreign_syllable}{foreign_syllable}{·|‧|．}{foreign_syllable}{foreign_syllable}{{foreign_syllable}|}
  {阮|黎|陈|武|范}{氏|文}{given}
  {surname}{surname}{given_character}{given_character}
  {western_person}
  {western_person}
profession: |
  {job}
  {计程车司机|家管|作业员|公务员|上班族|工程师|国小老师|国中老师|职业军人|警员|保全|清洁工|渔民|农夫|摊商|业务|行政助理|会计师|护理师|照服员|看护|外送员}
  {联结车司机|公车司机|水电师傅|板模工人|铁工|美发师|便利商店店员|早餐店老板|夜市摊贩|科技业工程师|餐饮业|服务业|大学生|研究生|保险业务员|房仲|邮差|里长|牧师}
  {的士司机|地盘工人|扎铁工人|文员|保安员|侍应|售货员|家务助理|巴士司机|装修师傅|点心师傅|茶餐厅伙计|机车行技师|槟榔摊老板|蚵农|远洋渔船船员}
english_profession: |
  {teacher|farmer|engineer|taxi driver|housewife|fisherman|truck driver|construction worker|accountant|cook|student|clerk|businessman}
  {hairdresser|bus driver|flight attendant|delivery rider|electrician|welder|chef|lawyer|caregiver|shop owner|street vendor|salesman|postman|mechanic|designer}
  {school teacher|civil servant|police officer|factory worker|bank clerk|software engineer|carpenter|soldier|security guard}
any_profession: "{profession} {profession} {profession} {profession} 退休{教师|公务员|军人|{profession}} {务农|家管|{english_profession}}"
mobile: |
  09{#2}-{#3}-{#3}
  09{#2}-{#6}
  09{#8}
  {09{#2} {#3} {#3}|+886-9{#2}-{#3}-{#3}|{+852 |}{5-9}{#3} {#4}|{5-9}{#7}}
landline: |
  (0{2-8}){ |}{#3-4}-{#4}
  0{2-8}-{#3-4}-{#4}
  0{2-8}-{#7-8}
  {0{37-89}-{#6-7}|2{#3} {#4}}
email: "{{handle}|{@1}{#6}}@{gmail.com|yahoo.com.tw|ms{1-60}.hinet.net|hotmail.com|{pinyin}{pinyin}.org.tw|netvigator.com}"
citizen_number: "{@1}{1-2}{#8} {@1}{1-2}{#8} {@1}{1-2}{#8} {@1}{#6}({#1}) {@2}{#8}"
record_number: "{#7-8} {#7-10} {#6-7}-{#1} {@1}{#7-9} {#7}{@1} {HN|AE|{@2}}{#8}({@1})"
roc: "{095-118} {100-116} {100-116} {105-115}"
month_name: Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec January March April June July August September October
full_date: |
  {roc}/{01-12}/{01-31}
  {roc}/{01-12}/{01-31}
  {roc}{.{01-12}.|-{01-12}-|/{1-12}/}{01-28}
  {民国|民国|}{{100-116}|{30-116}}年{1-12}月{1-31}日
  {中华民国|民国}{ {100-116} 年 {1-12} 月 {1-28} 日|{100-116}年{01-12}月{01-28}日|一{一|〇}{1-9:zh}年{1-12:zh}月{1-28:zh}日}
  {roc}{01-12}{01-28}
  {year}/{01-12}/{01-31}
  {year}/{{1-12}|{01-12}}/{{1-28}|{01-28}}
  {year}{-{01-12}-{01-28}|年{1-12}月{1-28}日|.{01-12}.{01-28}|{01-12}{01-28}}
  {{01-28}/{01-12}/{year}|{1-28}/{1-12}/{10-26}|{01-28}-{month_name}-{year}|{month_name}{.|} {1-28}, {year}|{1-28} {month_name} {year}}
short_date: |
  {1-12}/{1-31}
  {1-12}/{1-31}
  {01-12}/{01-31}
  {01-12}/{01-31}
  {1-12}月{1-31}日
  {{month_name}{.|} {1-28}|{1-28}/{1-12}}
vague_date: |
  {year}{年|}
  {民国|}{70-115}年
  {民国|}{90-115}年{1-12}月{|底|初|间}
  {{roc}|{year}}/{01-12}
  {year}年{1-12}月
  {今年|去年|}{1-12}月{|初|底|中}
  {{month_name} {year}|{今年|去年|}{农历年|中秋节|端午节|清明节|除夕|双十节|圣诞节}}
time: |
  {full_date} {00-23}:{00-59}
  {full_date} {digital_clock}
  {short_date} {00-23}:{00-59}
  {short_date} {{00-23}:{00-59}|{1-12}{am|pm| PM|:30 AM}}
  {民国|}{100-116}年{1-12}月{1-28}日{spoken_clock}
