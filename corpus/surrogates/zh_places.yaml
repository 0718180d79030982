# Real names of provinces, cities and districts, and the parts that made-up addresses are built from.
# grammar.py explains the template syntax.
province: 河北 山西 辽宁 吉林 黑龙江 江苏 浙江 安徽 福建 江西 山东 河南 湖北 湖南 广东 海南 四川 贵州 云南 陕西 甘肃 青海
autonomous_region: 内蒙古自治区 广西壮族自治区 西藏自治区 宁夏回族自治区 新疆维吾尔自治区 内蒙古 广西 西藏 宁夏 新疆
municipality: 北京 上海 天津 重庆
city: >-
  石家庄 唐山 秦皇岛 邯郸 邢台 保定 张家口 承德 沧州 廊坊 衡水 太原 大同 阳泉 长治 晋城 朔州 晋中 运城 忻州 临汾 吕梁
  呼和浩特 包头 乌海 赤峰 通辽 鄂尔多斯 呼伦贝尔 巴彦淖尔 乌兰察布 沈阳 大连 鞍山 抚顺 本溪 丹东 锦州 营口 阜新 辽阳 盘锦 铁岭 葫芦岛
  长春 四平 辽源 通化 松原 白城 延吉 哈尔滨 齐齐哈尔 鸡西 鹤岗 双鸭山 大庆 伊春 佳木斯 七台河 牡丹江 黑河 绥化
  南京 无锡 徐州 常州 苏州 南通 连云港 淮安 盐城 扬州 镇江 泰州 宿迁 杭州 宁波 温州 嘉兴 湖州 绍兴 金华 衢州 舟山 台州 丽水
  合肥 芜湖 蚌埠 淮南 马鞍山 淮北 铜陵 安庆 黄山 滁州 阜阳 宿州 六安 亳州 池州 宣城 福州 厦门 莆田 三明 泉州 漳州 南平 龙岩 宁德
  南昌 景德镇 萍乡 九江 新余 鹰潭 赣州 吉安 宜春 抚州 上饶 济南 青岛 淄博 枣庄 东营 烟台 潍坊 济宁 泰安 威海 日照 临沂 德州 聊城 滨州 菏泽
  郑州 开封 洛阳 平顶山 安阳 鹤壁 新乡 焦作 濮阳 许昌 漯河 三门峡 南阳 商丘 信阳 周口 驻马店 武汉 黄石 十堰 宜昌 襄阳 鄂州 荆门 孝感 荆州 黄冈 咸宁 随州 恩施
  长沙 株洲 湘潭 衡阳 邵阳 岳阳 常德 张家界 益阳 郴州 永州 怀化 娄底 广州 韶关 深圳 珠海 汕头 佛山 江门 湛江 茂名 肇庆 惠州 梅州 汕尾 河源 阳江 清远 东莞 中山 潮州 揭阳 云浮
  南宁 柳州 桂林 梧州 北海 防城港 钦州 贵港 玉林 百色 贺州 河池 来宾 崇左 海口 三亚 儋州
  成都 自贡 攀枝花 泸州 德阳 绵阳 广元 遂宁 内江 乐山 南充 眉山 宜宾 广安 达州 雅安 巴中 资阳 西昌 贵阳 六盘水 遵义 安顺 毕节 铜仁 凯里
  昆明 曲靖 玉溪 保山 昭通 丽江 普洱 临沧 大理 楚雄 拉萨 日喀则 昌都 林芝 那曲 西安 铜川 宝鸡 咸阳 渭南 延安 汉中 榆林 安康 商洛
  兰州 嘉峪关 金昌 天水 武威 张掖 平凉 酒泉 庆阳 定西 陇南 临夏 西宁 海东 格尔木 银川 石嘴山 吴忠 固原 中卫
  乌鲁木齐 克拉玛依 吐鲁番 哈密 昌吉 库尔勒 阿克苏 喀什 和田 伊宁 塔城 阿勒泰 石河子
prefecture: >-
  延边朝鲜族自治州 凉山彝族自治州 甘孜藏族自治州 阿坝州 黔东南州 黔南布依族苗族自治州 红河州 文山州 西双版纳 德宏州 甘南州
  玉树州 海西州 伊犁州 巴音郭楞蒙古自治州 锡林郭勒盟 兴安盟 阿拉善盟 大兴安岭地区 喀什地区 阿里地区
county: >-
  正定 迁安 涿州 平遥 洪洞 孝义 庄河 海城 凤城 农安 榆树 敦化 五常 依兰 讷河 昆山 江阴 如皋 沭阳 邳州 桐庐 慈溪 诸暨 义乌 缙云 肥东 桐城 太和 霍邱
  闽侯 晋江 惠安 长汀 修水 于都 鄱阳 章丘 寿光 莒南 曹县 中牟 兰考 固始 滑县 仙桃 监利 蕲春 浏阳 宁乡 耒阳 台山 普宁 陆丰 横州 宾阳 博白 文昌 琼海
  简阳 阆中 安岳 威远 仁怀 威宁 宣威 镇雄 腾冲 蓝田 富平 神木 会宁 民勤 榆中 湟中 互助 贺兰 莎车 疏勒 库车 墨玉 江孜 当雄 理塘 科尔沁 准格尔
  海淀 朝阳 丰台 浦东 闵行 宝山 南开 渝北 涪陵 万州 天河 番禺 宝安 龙岗 武侯 雁塔 碑林 道里 铁西 和平 鼓楼 历下 金水 洪山 官渡 城关 天山 新城
abroad: >-
  香港 澳门 台湾 美国 加拿大 日本 韩国 泰国 越南 缅甸 老挝 印尼 菲律宾 新加坡 马来西亚 澳大利亚 英国 法国 德国 西班牙 俄罗斯 哈萨克斯坦 巴基斯坦
  尼日利亚 安哥拉 刚果 埃塞俄比亚 迪拜 东京 大阪 首尔 曼谷 清迈 河内 胡志明市 吉隆坡 雅加达 悉尼 温哥华 洛杉矶 纽约 伦敦 巴黎 柬埔寨
place_character: >-
  安 宁 平 康 和 兴 永 福 新 东 西 南 北 中 大 长 金 银 青 白 红 石 山 河 江 湖 溪 泉 桥 塘 岭 峰 林 松 柏 柳 桃 梅 竹 花 龙 凤 虎 马 云 阳 明 华 丰 泰 昌 盛
  清 双 三 高 沙 田 坪 岗 湾 洲 源 川 城 关 门 口 集 店 堡 寨 沟 屯 庄 坝 营 井 水 锦 瑞 祥 德 仁 滨 望 鹤 莲 枫 澜 岚 桐 榕 渡 浦 陵 宝 玉
spot: |
  {place_character}{place_character}
  {place_character}{place_character}
  {place_character}{place_character}
  {place_character}{place_character}{place_character}
  {any_surname}家{湾|沟|庄|坪|屯|桥|店|窑|冲}
any_county: "{county} {county} {place_character}{place_character}"
top: "{province}省 {province}省 {province} {autonomous_region}"
district: "{any_county}{县|区|区|市|县} {any_county}{县|区|区|市|县} {any_county}{县|区|区|市|旗|自治县|新区|开发区}"
region: |
  {top}{city}{市|}
  {top}{city}市{district}
  {top}{district}
  {province}{city}
  {province}{any_county}
  {city}
  {city}{市|}
  {city}市{district}
  {district}
  {district}{spot}{镇|乡}
  {municipality}{|市|市{district}}
  {top}
  {top}{prefecture}{{district}|}
  {spot}{镇|乡|村|街道}
  {abroad}
street: "{spot}{路|街|大道|巷|大街|胡同|南路|东路|中路|北街} {人民|解放|建设|中山|胜利|团结|文化|友谊|迎宾|幸福|光明|学府}{路|街|东路|西路|大街}"
estate: "{spot}{小区|花园|家园|新村|苑|公寓|名邸|社区|大厦|家属院|嘉园|雅居|安置房|宿舍}"
flat: |
  {1-38}{栋|幢|号楼|座}{{1-6}单元|}{1-26}0{1-8}{室|号||房}
  {1-30}-{1-5}-{1-18}0{1-4}
  {@1}{区|栋|座}{1-20}{|栋|楼}
  {1-30}{栋|幢|号楼}
address: |
  {{top}|}{city}市{district}{street}{1-999}号{{flat}|}
  {{city}市|}{district}{{spot}街道|}{{street}|}{estate}{flat}
  {{top}|}{{city}市|}{district}{spot}{镇|乡}{spot}村{{1-18}组|{1-12:zh}组|{1-200}号|{1-9}社|{1-9}队|}
  {spot}{镇|乡}{spot}村{{1-18}组|{1-12:zh}组|{1-200}号|{spot}组}
  {municipality}市{district}{street}{1-1999}{号|弄{1-60}号}{{1-9}0{1-4}室|{flat}|}
  {street}{1-500}号{{estate}|{estate}{flat}|}
  {estate}{flat}
  {autonomous_region}{district}{{foreign_syllable}{foreign_syllable}{foreign_syllable}}{乡|镇|苏木}{{1-15}村{1-6}组|{spot}嘎查|{1-9}大队}
  {{district}|}{1-150}团{1-20}连
landmark: |
  {{city}|}{spot}{公园|广场|水库|市场|菜市场|火车站|景区|寺|码头|工业园|体育馆|大桥|林场|农场|牧场|温泉|汽车站}
  {street}{与{street}{交叉口|路口}|}
  {city}{机场|火车站|东站}
  {spot}{养老院|敬老院|福利院|老年公寓|酒店|宾馆|工地}
brand: "{宏|恒|鑫|华|天|金|永|瑞|顺|利|嘉|中|新|正|远|腾|博|海|众|富|凯|盛|联|长}{达|通|源|发|泰|丰|隆|信|德|兴|盛|昌|宇|力|创|科|美|捷|洋|辉}"
trade: 机械 电子 纺织 化工 食品 建材 物流 塑胶 五金 制衣 家具 陶瓷 汽配 矿业 建筑工程 科技 印染 水泥 钢铁 制鞋 电器 运输 农牧 装饰 模具 造纸 烟花 精密 贸易
employer: |
  {{city}|{city}市|{any_county}|}{brand}{trade}{有限公司|公司|厂|股份有限公司|集团|有限责任公司|厂}
  {{city}|{city}市|{any_county}|}{brand}{trade}{有限公司|公司|厂}
  {{city}市|{district}}{第{1-5:zh}|}{棉纺厂|供电局|公交公司|税务局|粮食局|供销社|水利局|环卫所|邮政局|自来水公司|机床厂|铁路局|公安局|交警大队}
  {spot}{煤矿|铁矿|砖厂|采石场|养殖场|油田|电厂|超市|饭店|快餐店|美容院|汽修店}
  {建设|农业|工商|交通}银行{spot}支行
school: |
  {{city}市|{district}|{spot}镇}{第{1-19:zh}中学|{1-9:zh}中|实验小学|中心小学|职业中专|高级中学|实验学校}
  {{district}|}{spot}{小学|中学|幼儿园|学校}
  {{city}|{province}}{大学|师范学院|理工大学|职业技术学院|科技大学|农业大学}
hospital_brand: "{仁|康|惠|济|博|华|同|协|广|慈|安|普|瑞|德|恒|圣|明|怡|福}{济|爱|民|康|和|仁|安|生|心|德|泰|宁|慈|美|华|恩} {place_character}{place_character}"
hospital_kind: >-
  人民医院 人民医院 中心医院 中医院 中医医院 妇幼保健院 第{1-6:zh}人民医院 第{1-4:zh}医院 肿瘤医院 儿童医院 中西医结合医院 骨科医院 胸科医院 传染病医院
  精神卫生中心 康复医院 眼科医院 口腔医院 医院 医院 医院 医院 职业病防治院 疾控中心 妇产医院 脑科医院 {藏|蒙|维吾尔|民族}医医院 结核病防治所
hospital: |
  {city}{市|市|}{{hospital_brand}|}{hospital_kind}
  {city}{市|}{hospital_brand}医院
  {district}{{hospital_brand}|}{hospital_kind}
  {district}{hospital_kind}
  {any_county}{hospital_brand}{医院|{hospital_kind}}
  {{province}省|{autonomous_region}}{{hospital_brand}|}{hospital_kind}
  {{province}|{city}|{spot}}{医科大学|大学|医学院|中医药大学|大学医学院}{附属第{1-3:zh}医院|第{1-3:zh}附属医院|附属医院|附属{hospital_brand}医院|附{1-3:zh}院}
  {{municipality}|{city}|}{hospital_brand}{医院|医院|体检中心|门诊部|护理院|诊所|口腔诊所|中医馆|医学检验所}
  {{district}|}{spot}{镇卫生院|乡卫生院|镇中心卫生院|社区卫生服务中心|街道社区卫生服务站|村卫生室|卫生院}
  {{市|省|县|州|区}{{1-5:zh}医院|{1-4:zh}院|人民医院|中医院|中心医院|妇幼保健院|肿瘤医院}|{city}{1-4:zh}院|{place_character}医{附|大}{1-3:zh}院}
  {{brand}{矿务局|集团|钢铁|油田}{总|职工}医院|解放军第{901-990}医院|兵团第{1-14:zh}师医院|{hospital_brand}医院{spot}{院区|分院}}
