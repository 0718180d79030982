# The allow-list: terms that contain a person's or a place's name but are not PHI. A finding inside one is dropped.
keep: >-
  帕金森 巴金森氏 阿尔茨海默 阿兹海默 克罗恩病 克隆氏症 川崎病 川崎氏症 马凡综合征 马方综合征 唐氏综合征 唐氏症 唐氏筛查 白塞病 桥本甲状腺炎 桥本氏 库欣综合征
  霍奇金淋巴瘤 何杰金 梅尼埃病 梅尼尔氏 格林-巴利 格林巴利 吉兰-巴雷 布鲁氏菌 布氏杆菌 雷诺现象 雷诺病 法洛四联症 布加综合征 贝尔面瘫 威尔逊病
  克山病 地中海贫血 香港脚 日本脑炎 日本血吸虫 莱姆病 亨廷顿舞蹈 卡波西肉瘤 尤文肉瘤 格雷夫斯病 席汉综合征 艾迪生病 高安动脉炎 平山病 菊池病
  巴雷特食管 新疆出血热 巴宾斯基 巴氏征 墨菲征 克氏征 布氏征 霍夫曼征 麦氏点 罗氏征 拉塞格征 托马斯征 查多克征 奥本海姆征 林格氏液 华法林
  汉密尔顿抑郁 汉密尔顿焦虑 格拉斯哥昏迷 蒙特利尔认知 洼田饮水试验 云南白药 马应龙 徐长卿 刘寄奴 何首乌 王不留行 发病高峰 高峰期
  Parkinson's_disease Parkinson_disease Alzheimer's_disease Alzheimer_disease Crohn's_disease Crohn_disease Graves'_disease
  Graves_disease Hodgkin_lymphoma Hodgkin's_lymphoma Addison's_disease Cushing_syndrome Cushing's_syndrome Huntington's_disease
  Bell's_palsy Wilson_disease Wilson's_disease Guillain-Barré Guillain-Barre Marfan_syndrome Down_syndrome Lyme_disease
  Kawasaki_disease Barrett's_esophagus Sjögren's_syndrome Hashimoto's_thyroiditis Lou_Gehrig's_disease West_Nile_virus
  Rocky_Mountain_spotted_fever Ehlers-Danlos Stevens-Johnson Mallory-Weiss Swan-Ganz Jackson-Pratt Foley_catheter Murphy's_sign
  Babinski_sign Glasgow_Coma Child-Pugh Framingham_risk Montreal_Cognitive New_York_Heart_Association St._John's_wort
