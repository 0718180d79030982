# PHI as people say and jot it in mainland China: nicknames, short dates, abbreviated hospitals and everyday jobs.
pet_character: 乐 豆 果 妞 壮 甜 朵 毛 球 贝 糖 圆 牛 丫 安 萌 多 天 童 笑 淘 满 米 阳 辰 西 可 皮 团 跳
pet_name: >-
  {乐乐|豆豆|果果|妞妞|壮壮|甜甜|朵朵|毛毛|球球|贝贝|糖糖|圆圆|牛牛|丫丫|安安|萌萌|多多|童童|笑笑|淘淘|满满|皮皮|团团|跳跳|欢欢|晨晨|轩轩|涵涵|彤彤|浩浩|琪琪|悠悠}
  {乐乐|点点|苗苗|聪聪|冬冬|佳佳|婷婷|丽丽|楠楠|洋洋|妮妮|凯凯|睿睿|蓉蓉|芊芊|熙熙|汤圆|年糕|糯米|饺子|可乐|布丁|核桃|柚子|橙子|石头|土豆|元宝|六六|七七}
  小{pet_character} 小{汤圆|石头|苹果|土豆|雨点|樱桃|太阳|米粒|桃子|核桃|花生|葡萄} {pet_character}{宝|仔|儿|娃|妹}
nickname: >-
  老{any_surname} 老{any_surname} 小{any_surname} 小{any_surname} 阿{given_character} 阿{given_character} 小{given_character} 大{given_character}
  {given_character}{仔|子|妹|娃|儿|妮} {二|三|老|大|胖|黑}{狗|牛|丫|妮|柱|蛋|憨|毛}{|子} {any_surname}{老三|老二|老五|二娃|胖子|大个|老幺|三妹} {given_character}{given_character}
english_name: Amy Kevin Lily Tony Vivian Jack Coco Eric Lucy Leo Cindy Jason Tina Andy Helen Sunny Peter Grace Michael Yoyo Fiona David
transliteration: 安 德 烈 伊 万 诺 夫 斯 基 娜 塔 莎 玛 丽 亚 约 翰 史 密 杰 克 逊 罗 伯 特 琳 达 维 奇 科 娃 莫 哈 默 卡 洛 蒂 姆 森 威 廉 尔 艾 米 莉
foreign_name: |
  {transliteration}{transliteration}{transliteration}·{transliteration}{transliteration}{transliteration}{{transliteration}|}
  {伊万|安娜|玛丽亚|约翰|大卫|穆罕默德|阿里|娜塔莎|迈克尔|艾米丽|谢尔盖|彼得}{|·{史密斯|伊万诺夫|布朗|彼得罗娃|哈桑|约翰逊|穆勒|加西亚}}
  {阮|黎|范|陈|黄}{氏|文}{given_character}
  {佐藤|山本|田中|铃木|高桥|渡边|金|朴|崔}{given_character}{given_character}
initials: "{@3} {@3} {@2} {@4} {zhw|lxm|wjy|cxl|yhf|ljh|wq|zyy|hm|lfang|wangl|chenj|zhangwei|liuy01}"
# Record systems often sign with a short form of the name.
signed_name: "{any_person} {any_person} {any_person} {any_person} {any_person} {any_surname} {any_surname} {initials} {nickname}"
family_address: 伯 叔 姨 婶 婆 爷 姐 哥 嫂 奶奶 爷爷 阿姨 大爷 大妈 老太 老爷子 大姐 大哥 师傅 老师 婆婆 阿婆 阿公 老伯 嬢嬢 先生 女士 总 工
staff_address: 医生 医生 主任 主任 大夫 老师 教授 护士长 护士 医师 主治 总 博士 院长 药师 技师 姐 师兄 师姐 队 工 主 医

famous_hospital: >-
  协和 华西 湘雅 同济 瑞金 华山 中山 仁济 齐鲁 西京 唐都 阜外 天坛 宣武 积水潭 同仁 安贞 朝阳 友谊 北医三院 北大医院 301 长海 长征 新华 龙华 曙光 鼓楼 邵逸夫 浙一 浙二
  湘雅二 南方 珠江 盛京 大坪 新桥 郑大一附院 中山一院 中肿 复旦肿瘤 儿研所 红房子 九院 六院 安定 回龙观 地坛 佑安 广安门 西苑 华西二院 千佛山 省立 省肿 省中 省人医 省医 军总
city_initial: 京 沪 津 渝 川 苏 浙 皖 闽 赣 鲁 豫 鄂 湘 广 桂 贵 昆 兰 西 郑 武 南 重 哈 吉 大 青 温 徐 宁 新 河 山 安 福 海 遵 延 蚌 潍
hospital_abbreviation: |
  {famous_hospital}
  {famous_hospital}{医院|医院|东院|西院|分院|}
  {city_initial}{医|医大|大}{附{1-3:zh}|{1-3:zh}附院|附{1-3:zh}院|{1-3:zh}院|附院|附属医院|口腔|儿童医院|肿瘤}
  {{city}|{county}}{市医院|人医|县医院|中医院|中心医院|妇幼|妇保院|{1-9:zh}院|{1-3:zh}医|儿童医院|肿瘤医院|中医|二医院|精卫|铁路医院|胸科|骨伤医院}
  {{city}|{county}}{市医院|人医|县医院|中医院|中心医院|妇幼|{1-9:zh}院|市{1-9:zh}院|医学院附院|{hospital_brand}}
  {市|省|区|州|县}{{1-9:zh}院|{1-6:zh}医院|人医|妇保|妇儿|中医院|肿瘤|儿童医院|中心医院|人民医院|胸科|皮防所|口腔|精卫中心|传染病院|结防所|{1-3:zh}}
  {spot}{卫生院|镇医院|社区医院|诊所|社康|中心卫生院|分院|门诊部}
  {{hospital_brand}|{any_surname}氏}{医院|诊所|口腔|眼科|骨科|中医馆|体检|妇产|透析中心|护理院}
  {{1-9}{#2}医院|{矿|厂|油田|铁路|农场|林业|钢厂|武警}{总医院|职工医院}|{1-9:zh}院}
# One name is enough for the people who live near a place.
short_place: |
  {city}
  {county}
  {county}
  {{city}|{county}}{spot}
  {spot}{镇|乡|村|屯|寨|岛|山|街|矿|农场|水库|渡口|坝|旗}
  {any_county}{县|}{spot}{镇|乡}{{spot}村|}
  {province}{{city}|{county}|}
  {{province}|{abroad}|{autonomous_region}|{municipality}}
  {峨眉山|九寨沟|张家界|稻城|黄山|泰山|五台山|武夷山|长白山|青海湖|西双版纳|北戴河|千岛湖|鼓浪屿|敦煌|香格里拉|珠峰大本营|普吉岛|巴厘岛|海南岛|华山|乌镇|阳朔}
site: |
  {landmark}
  {{district}|{city}|}{street}{{1-200}号|}{加油站|菜市场|公交站|天桥|地铁站|工地|农贸市场|超市|十字路口|{estate}}{门口|对面|旁|北门|}
  {{spot}|{city}}{高速|国道|省道}{{spot}服务区|{spot}收费站|{spot}隧道|K{10-999}处|{spot}段}
  {{city}|}{万达广场|吾悦广场|奥体中心|会展中心|客运站|批发市场|高新区|大学城|{spot}商场|{spot}洗浴中心|{spot}网吧|{spot}KTV}
  {estate}{{flat}|}
well_known_employer: |
  {{city}|}{富士康|比亚迪|华为|美团|顺丰|京东|中石化|中石油|国家电网|中国移动|中铁{1-19:zh}局|中建{1-8:zh}局|格力|海尔|宝钢|一汽|永辉超市|海底捞|圆通|首钢|申通}
  {建行|工行|农行|邮储银行|中国人寿|平安保险|农商行|中国电信|烟草公司|电力公司}{{city}|{county}}{分行|支行|分公司|营业部}
  {brand}{{trade}|煤业|物业|驾校|酒楼|鞋厂|矿|船厂|农场|建设|劳务}
everyday_job: >-
  {开|跑}{出租|货车|大车|滴滴|长途|叉车|塔吊|吊车|铲车|公交|摩的|船|挖机|面馆|小卖部|理发店|麻将馆|民宿|网店}
  卖{菜|鱼|水果|早点|豆腐|烧烤|卤菜|衣服|保险|房子|茶叶|海鲜|煎饼|建材|二手车} 种{地|田|菜|茶|果树|烟叶|棉花|大棚|橡胶|香蕉|药材|玉米}
  养{猪|鸡|鸭|牛|羊|鸽子|虾|鱼|蜂|蚕} 做{装修|保洁|家政|电焊|木工|销售|美甲|直播|裁缝|小工|微商|会计|厨师|外贸|豆腐|石材|电商|月嫂|护工|物流}
  {送外卖|送快递|扫马路|收废品|摆摊|放羊|放牛|打鱼|杀猪|割胶|下井|挖煤|搬砖|绑钢筋|刷油漆|贴瓷砖|修车|修鞋|教书|当兵|打石头|炒菜|弹棉花|采茶|跑船|伐木|烧锅炉|打风钻}
more_job: >-
  骑手 代驾 网约车司机 美甲师 纹身师 健身教练 健身私教 足疗师 宠物美容师 咖啡师 烘焙师 配音演员 播音员 主持人 舞蹈演员 钢琴调律师 幼师 保育员 辅警 交警 狱警 城管 协管员
  环卫工 绿化工 电梯工 高空作业工 塔吊司机 信号工 道班工人 列车员 乘务员 火车司机 海员 水手 轮机长 潜水员 救生员 蓝领 包工头 监理 施工员 资料员 安全员 测量员 地质队员 钻井工
  石匠 玉雕师 银匠 陶工 烧窑工 豆腐坊主 酿酒师 炒茶师 烟农 蔗农 瓜农 花农 蜂农 胶农 盐工 兽医 屠宰工 挤奶工 羊倌 猎户 僧人 道士 牧师 阿訇 村主任 村会计 社区网格员 乡镇干部
  银行柜员 证券经纪人 保险业务员 房产中介 电话客服 电商运营 平面设计师 游戏策划 数据分析师 产品经理 电竞选手 自媒体博主 作家 研究员 实验员 博士生 留学生 高三学生 在校学生 中学物理教师 小学英语老师 初中体育老师 退伍军人 消防战士
  缝纫工 挡车工 染整工 制鞋工 冲压工 电镀工 喷砂工 抛光工 铸造工 炼焦工 炉前工 普工 车间主任 仓管 理货员 导购 分拣员 洗碗工 传菜员 后厨帮工 钟点工 育婴师 殡仪馆工人 个体老板 全职妈妈
spoken_job: "{job} {job} {more_job} {more_job} {more_job} {everyday_job} {everyday_job}"
any_profession: "{job} {job} {job} {job} {more_job} {more_job} {more_job} 退休{工人|教师|干部|职工|{job}} {务农|务农|放牧|经商|务工|{job}}"

weekday: "{周|周|星期|礼拜}{一|二|三|四|五|六} {周日|星期天|礼拜天|周六|周五|周一}"
part_of_day: 上午 下午 晚上 早上 凌晨 中午 晚 夜里 傍晚 半夜
more_festival: 重阳节 腊八 小年 大年三十 正月十五 七夕 国庆 十一 元旦 中元节 立冬 谷雨 端午 中秋 双十一 圣诞节 泼水节 开斋节 火把节 三月三 六一 除夕夜 年初{1-8:zh}
jotted_day: |
  {1-12}/{1-31}
  {1-12}/{1-31}
  {1-12}.{1-31}
  {1-12}.{1-31}
  {1-12}-{1-31}
  {1-12}月{1-31}{号|号|日|}
  {1-12:zh}月{1-31:zh}{号|号|日|}
  {1-31}{号|号|日}
  {上个月|这个月|下个月|上月|本月|下月}{{1-30}|{1-30:zh}}号
  {上|下|本|这|上个|||}{weekday}
  {上|下|本|||}{weekday}
  {{festival}|{more_festival}|{去年|今年|前年}{{festival}|{more_festival}}}
  {农历|阴历||}{正月|腊月|冬月|{2-10:zh}月}{初{1-10:zh}|{11-29:zh}|廿{1-9:zh}}
  {{1-28}/{1-12}|{01-12}{01-28}|{1-12}月{1-28}日（{weekday}）}
  {{15-26}{.{1-12}.|/{1-12}/|-{01-12}-}{1-28}|{15-26}{01-12}{01-28}|{full_date}}
  {{1-28}{Jan|Feb|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec}{2015-2026}|{01-28}-{JAN|APR|JUL|AUG|OCT|DEC}-{2015-2026}|{full_date}|{full_date}}
jotted_period: |
  {{01-26}|{85-99}|{year}}年{|{1-12}月|{1-12}月份|底|初|夏天|冬天|秋天}
  {去年|前年|今年|明年}{{1-12}|{1-12:zh}}月{|份|底|初}
  {{1-12}|{1-12:zh}}月{份|底|初|中旬}
  {{year}|{year}.{1-12}|{year}/{1-12}}
jotted_clock: |
  {digital_clock}
  {0-23}:{00-59}
  {0-23}:{00-59}
  {0-23}点{|半|{10-55}|多}
  {part_of_day}{{1-11}|{1-11:zh}}点{|半|{10-55}|多|钟}
  {{1-11}{am|pm|AM|PM|:30am|:15pm}|{00-23}{0-5}{0|5}|{0-23}时{10-55}分}
jotted_time: |
  {jotted_day} {0-23}:{00-59}
  {jotted_day}{part_of_day}{|{1-11}点|{1-11:zh}点半}
  {time}
jotted_number: |
  {record_number}
  {test_number}
  {test_number}
  {#4-6}
  {@1-2}{#3-6}
  {#2}{@1}{#4-6}
  {15-26}{01-12}{01-28}{-|}{#2-4}
  {#4} {#4}{| {#4}| {#2}}
  {@2-4}{#2}{-|/}{#3-7}
plate: |
  {京|沪|粤|湘|川|鲁|豫|苏|浙|皖|闽|赣|鄂|冀|晋|辽|云|贵|陕|甘|桂|渝}{@1}{|·| }{{#5}|{@1}{#4}|{#2}{@1}{#2}|{#3}{@2}}

Sign: "{Name} {Name} {Name} {Name} {Name} {Name} {Name} {PERSON:{signed_name}} {PERSON:{surname}{padding}{given_character}}"
Signed: "{PERSON:{signed_name}}"
Nick: "{PERSON:{nickname}}"
Pet: "{PERSON:{pet_name}}"
Foreign: "{PERSON:{{foreign_name}|{foreign_name}|{minority_name}|{minority_name}|{english_name}|{western_person}}}"
Anyone: "{Name} {Name} {Name} {Name} {Name} {Pt} {Pt} {Nick} {Nick} {Sur}{family_address} {Sur}{family_address} {Foreign}"
Patient: "{Pt} {Pt} {Name} {Name} {Name} {Name} {Name} {Foreign}"
Staff: "{Sur}{staff_address} {Sur}{staff_address} {Sur}{staff_address} {Name} {Name} {Name}{医生|主任|护士|老师} {PERSON:{小|老}{any_surname}} {PERSON:{given}}"
Abbr: "{HOSPITAL:{hospital_abbreviation}} {HOSPITAL:{hospital_abbreviation}} {HOSPITAL:{hospital_abbreviation}} {Hosp}"
Near: "{LOCATION:{short_place}} {LOCATION:{short_place}} {LOCATION:{short_place}} {Place}"
Scene: "{LOCATION:{site}} {LOCATION:{site}} {Addr} {Near}"
Firm: "{LOCATION:{employer}} {LOCATION:{employer}} {LOCATION:{well_known_employer}}"
Trade: "{PROFESSION:{spoken_job}}"
Title: "{PROFESSION:{{job}|{more_job}}}"
Doing: "{PROFESSION:{everyday_job}}"
Day: "{DATE:{jotted_day}}"
Period: "{DATE:{jotted_period}}"
At: "{DATE:{jotted_clock}}"
Moment: "{DATE:{jotted_time}}"
Then: "{Day} {Day} {Day} {Period} {Period} {Moment}"
Num: "{ID:{jotted_number}}"
Old: "{Age} {Age} {Age} {AGE:{18-95}} {AGE:{18-95}} {AGE:{{18-95:zh}|{2-8:zh}十{多|来|几}岁|{2-8}0{多|几|来}岁}}"
Young: "{Kid} {Kid} {AGE:{{1-11:zh}个{多|半|}月|两岁{|半|多}|{1-9:zh}岁{半|多|{1-11:zh}个月}|{2-60}天|{1-9}周岁|{1-11}{月龄|个月}}}"
Phone: |
  {Tel}
  {Tel}
  {Tel}
  {CONTACT:{{6|8}{#3-5}|1{3-9}{#1}{ {#4} |-{#4}-}{#4}|{handle}|400-{#3}-{#4}}}
