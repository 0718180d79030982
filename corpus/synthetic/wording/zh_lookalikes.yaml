# Hard negatives: clinical text that looks like PHI but is not, such as codes, ratios, eponyms, and surnames that are
# used as everyday words.
latin_eponym: |
  {{western_surname}|{western_surname}|Hunt-Hess|Fisher|Garden|Gustilo|Borrmann|Forrest|Stanford|Ann Arbor|Lugano|Milan|Oxford|Bethesda|Paris|Rome|Tokyo|Boston|Miami|Bristol|Chicago}
  {Douglas|Treitz|Calot|Willis|Oddi|Hartmann|Billroth|Kocher|Trendelenburg|Valsalva|Doppler|Holter|Hounsfield|Cobb|Schatzker|Mallampati|Caprini|Nottingham|Seldinger|Penrose|Giemsa}
han_eponym: "{文|李|马|罗|华|柯|韦|戈|雷|史|麦|莫|霍|欧|贝|潘|凌|孟|杜|康|范|包|巴|何|苏|林}氏"
measure: |
  {身高|体重|腹围|头围|臂围|宫高|出生体重|净重|切除组织|置入深度|输液量|引流量|出血量|总剂量}{|约| |：}{{2-199}|{1-3}{#3}}{cm|kg|g|ml|mm|cGy| cm| g| ml}
  {孕|胎龄|停经|宫内孕|孕龄}{6-41}{周|+{1-6}周|W}
  {生育史|孕产史}{：|}{0-3}-0-{0-3}-{0-3}
  {月经|经期}{3-5}-{6-7}/{25-28}-{30-35}{天|}
  {血糖|空腹及餐后血糖|体温|血钾|眼压|血红蛋白|INR|肌酐}{依次为|分别为|波动于|由}{3.1-12.9}{、|-|→|降至|/}{3.1-12.9}{|、{3.1-12.9}|mmol/L}
  T{ |}{36.0-40.2}{|℃}{,|，}P{ |}{55-140}{,|，}R{ |}{14-36}{,|，}BP{ |}{85-190}/{45-110}
  {MMSE|MoCA|ADL|AI|BBS|命名|画钟|肌力|疼痛|淋巴结|阳性率|视野|眼压|视力}{ |：|}{1-12}/{10-31}
  {GCS|意识}{ |：|}{{3-15}分|}{（E{1-4}V{1-5}M{1-6}）|E{1-4}V{1-5}M{1-6}}
  {分期|诊断为|分型|病理分期}{c|p|yp|}{T{1-4}{a|b|}N{0-3}M{0-1}|{@1}{0-2}{@1}{0-2}{@1}{0-2}|{Ⅰ|Ⅱ|Ⅲ}{A|B}期}
  {基因|变异|突变|位点}{ |：|}{c.{#3-4}{del|dup|G>A|C>T|_{#4}del}|p.{@1}{#3}{@1}|rs{#6-8}|{1-22}q{11-35}.{1-3}|t({1-12};{13-22})|46,X{X|Y}}
  {见|层面|序列|图像}{（Se{1-9}，Im{10-199}）|T{1-2}WI|S{1-8}段|V{1-3}-V{4-6}导联|L{1-4}-{2-5}|C{3-6}/{4-7}}
  {予|肌注|使用|选用}{{1-9}{#2}-{1-3}|{2-7}-0 {Prolene|Vicryl|丝线}|{#2}G针|{2.0-4.0}×{12-38}mm支架|Fr{8-24}|1:{1000|5000|10000}溶液|{1-3}:{1-3}含钠液|维生素B{1|6|12}|{5|10|50}%GS}
  {血小板|白细胞|PLT|WBC|病毒量|淀粉酶|CK|尿量|AFP|hCG}{ |}{#4-6}{|，较前下降|/ul|U}
  {病程|住院|已|禁食|随访|发热|带管|术后}{已满|约|第|共|达|}{2-60}{天|周|个月|年|小时}
everyday: |
  {右|左}{贵要静脉|颈内静脉|股动脉|肘正中静脉|锁骨下静脉|桡动脉}{置管|穿刺成功|搏动好|通畅}
  {予|行|给予}{松解|包扎|清创|冰敷|吸氧|导尿|洗胃|保暖|安抚|平卧|补液|石膏固定|高流量吸氧|常规消毒|严密监护}{后好转|处理|，过程顺利|}
  {呼之|唤之|问之|按之|触之}{能应|不应|睁眼|凹陷|疼痛|不答}
  {病史敬悉|病史如前|谢邀|随诊|余同前|余无特殊|望协助诊治|敬请会诊|特此证明|谨此说明|以下空白|续前|知情同意|同意|已阅|未完待续}
  {骑|驾驶|乘坐}{摩托车|电动车|三轮车|货车|拖拉机|公交车}{撞上护栏|侧翻|与轿车相撞|时摔倒|途中发病}
  {在|于}{工地|车间|田里|家中|菜场|学校|宿舍|厂里|出租屋|山上|井下|船上|单位|镇上|村里|老家|外地|当地}{干活时|劳动时|突然起病|休息时|被发现|吃饭时|上夜班时}
  {由|被}{房东|老板|工友|邻居|民警|司机|老师|同学|路人|保安|村医|包工头|护工}{发现|送来|扶起|陪同}
  {在|于|到|转}{示教室|医生办公室|抢救室|导管室|内镜中心|手术室|复苏室|血透室|胸痛中心|卒中中心|发热门诊|输液室|产房|CCU|SICU|NICU|{1-9}号楼|{1-9}号诊室}{进行|讨论|观察|继续治疗|}
  {拟|定于|建议|计划}{明日|明晨|今日|今晚|下周|后天|明天上午|今天下午|年底|节后|近日|择期}{手术|出院|复查|空腹抽血|再评估}
  {上|下}{级医师|一班|夜班}{已阅|交班|补记}{|（规培）|（实习）|（进修）|（代）}
  {多西环素|万古霉素|利巴韦林|罗哌卡因|马来酸依那普利|甘草酸二铵|苏木素|刚果红|高锰酸钾|金霉素|石蜡油|安乃近|云芝|康莱特}{已停用|足量|外用|染色阴性|疗程{5-14}天}
  {足月|早产|过期}{顺产|剖宫产|出生}，{母乳喂养|无窒息史|按时接种|生长发育同同龄儿}
  {本病|该病|此型}{以|多见于|好发于}{{job}、{job}|{job}及{job}|{15-45}-{50-75}岁{女性|男性}|{abroad}及东南亚|{冬春|夏秋}季}{多见|为主|}
  {han_eponym}{征阳性|试验阴性|位|染色|{Ⅰ|Ⅱ|Ⅲ}型|分级{Ⅰ|Ⅱ|Ⅲ}级|点压痛|液|骨折|孔|囊肿|评分{1-20}分}
  {latin_eponym}{ |}{分级{1-4}级|分型{Ⅰ|Ⅱ|Ⅲ}型|评分{1-20}分|术式|韧带|三角|窝|征（-）|标准|试验阳性|法|线|角{10-60}°|引流管|钢板|分期{Ⅱ|Ⅲ}B期| {1-15}分}
  {取|针刺|艾灸}{足三里|合谷|三阴交|曲池|百会|太冲|阳陵泉|关元}、{内关|中脘|风池|血海|申脉|商阳|丰隆}，{留针{15-30}分钟|平补平泻}
  {方用|拟|予}{小柴胡汤|六君子汤|补阳还五汤|天王补心丹|白虎汤|真武汤|张氏验方|川芎茶调散}{加减|{5-14}剂}
  {双侧|左侧|右侧}{瞳孔|肢体|肺野|附件|甲状腺|肾盂|胸腔}{未见异常|回声均匀|活动自如|少量积液|对光反射存在|纹理增粗}
  {常规消毒铺巾|逐层切开|分离粘连|结扎止血|冲洗术野|清点器械纱布无误|标本送检|放置引流管一根}，{探查见|术中见}{肠管扩张|包膜完整|周围水肿|脓液约{10-90}ml}
lookalike: |
  {measure}。
  {everyday}。
  {measure}，{everyday}。
  {everyday}，{measure}。
  {everyday}，{everyday}。
english_words: >-
  abscess adhesion airway anastomosis aneurysm ascites biopsy bolus bruise catheter cellulitis clamp clot collapse consolidation cyst debridement
  drain dressing edema effusion embolism erosion excision fistula flap fracture graft hematoma hernia ileus implant incision infiltration intubation
  jaundice laceration lavage lesion ligation lumen margin mass mesh mucosa murmur necrosis nodule opacity perforation plaque plate polyp pump
  reduction reflux resection rupture scar screw sedation shunt splint stenosis stent stoma suture tapping tenderness thrombus tube ulcer valve wound
english_measure: |
  {BW|BH|BBW|EBL|Weight|Size|Specimen|Urine|Drain|Pressure|Tumor}{ |: | was | about }{{2-199}|{1-3}{#3}} {g|kg|cm|mm|mL|ml|gm|cm2|mmH2O|cc}
  {IOP|VA|MMSE|CASI|Score|LN|Nodes|MP|DTR|Grade|Index|Murmur|{@2-4}|{latin_eponym}}{ |: | in }{1-16}/{3-31}
  {Na|K|Cr|Hb|CRP|WBC|PLT|Glu|T-bil|Lipase|CK|BNP}{ |: }{#2-5}{→{#2-3}| -> {#2-3}||, seg {40-95}%}
  {GCS|Con's|Consciousness}{ |: | was }E{1-4}{V{1-5}M{1-6}|M{1-6}V{1-5}}
  {GA|Gestation} {24-40}+{1-6} {wks|weeks}, {G{1-5}P{0-3}|Apgar {5-9}{→|/}{8-10}}
  {A|One|Two} {2-40} {mm|cm|Fr.} {english_words} {was seen|was placed|at {1-12} o'clock|was noted}
  {for|since|about|over} {2-20} {years|months|days}{ ago|}
  {ICD|Dx}{ |: }{@1}{10-99}.{#1-2}{|XA}
english_lookalike: |
  {english_measure}{.|;} {english_measure}.
  {latin_eponym}{ |'s }{test|sign|grade {1-4}|type {I|II|III}|formula|technique|incision|knife|capsule|score {1-15}|procedure|classification|disease|tube|position}{ (+)| (-)| was used|}{.|, {english_measure}.}
  {The|No|A small|Mild|Residual} {english_words} {was found|is noted|was removed|was repaired|with {english_words}}{ ({latin_eponym})| over the {left|right} side|}{.|, {english_measure}.}
  {Plan: |P: |Suggest |}{remove|check|change|arrange|keep|repeat|watch for} {english_words}{ and {english_words}|}{ tomorrow| next week| if stable| Q{1-8}H|}.
  {He|She} was {sent|transferred|admitted|taken} to {SICU|MICU|CCU|NICU|RCC|the OR|the cath room|our ER|the ward|hospice|a nursing home}{ for {english_words}|}.
  {anti-|Anti-}{Smith|Ro|La|Jo-1|dsDNA|HCV|CCP}{(+)|(-)| positive}, {{@2-4}{-|/}{@1-3}|{@3-5}} {english_words}.
  {english_words}{色粉红|处干净|已移除|无渗液|位置正常|仍存在}，{续Q{1-8}H观察|予{english_words} care|暂不需{english_words}|{english_measure}}。
