# Templates for notes from Taiwan and Hong Kong, mixed with English. They are loaded on top of zh.yaml, and a note is
# converted to Traditional characters after it is filled.
rank: 医师 医师 医师 主任 主治医师 总医师 教授 医生 护理师 专科护理师 个管师 社工师 药师 营养师
brief_rank: 医师 医师 主任 护理师 社工 个管师 医生 姑娘 药师 治疗师
kin: 案妻 案夫 案子 案女 案母 案父 案媳 案长子 案次女 太太 先生 儿子 女儿 媳妇 妈妈 爸爸 阿嬷 孙子 家属 外籍看护 看护 哥哥 妹妹 同居人 友人
dept: 心脏内科 胸腔内科 肠胃科 肾脏科 新陈代谢科 一般外科 复健科 家医科 身心科 妇产科 小儿科 急诊 CV GI GS NS Ortho Neuro Chest Nephro ENT MICU 血液肿瘤科
id_label: |
  {病历号|病历号码|病历号|Chart No.|Chart no|MRN|ID|住院序号|健保卡号|就医序号|收案编号|Case No.|住院编号|重大伤病卡号|居留证号|医字第}
test_label: |
  {检查单号|病理编号|检体编号|申请序号|Accession No.|Path No.|Specimen no.|Lab No.|Report No.|单号|血袋号码|S/N|No.}
role: |
  {主治医师|住院医师|记录者|护理师|主护|报告医师|会诊医师|医师|签章|负责医生|社工师|药师|开立医师|麻醉医师|立同意书人|见证人}
  {VS|VS|R|R{1-5}|CR|PGY|NP|RN|Attending|Resident|Surgeon|Assistant|Anesthesiologist|Pathologist|Radiologist|Reported by|Signed by|Recorded by|Intern|MO}
time_label: |
  {入院日期|出院日期|住院日|就诊日期|记录时间|检查日期|报告日期|手术日期|到院时间|会诊日期|日期}
  {Date|Admission date|Discharge date|Date of admission|OP date|Exam date|Report date|Date/Time}
Years: |
  {AGE:{18-98}}{-year-old|-year-old| y/o| y/o|y/o| years old| year-old|yo|-yr-old}
Who: "{Name} {Name} {Western}"
Dr: |
  Dr.{ |}{{Name}|{Name}|{Sur}|{Western}|{PERSON:{romanised_surname}}}
  {VS|R{1-4}|CR|Prof.|NP}{ |}{{Name}|{Sur}}
  {Name}{ |}{rank}
  {Sur}{brief_rank}
Work: |
  {retired ||||}{PROFESSION:{english_profession}}
# A hospital is often called by its town, or by the first word of its name.
Short: |
  {HOSPITAL:{{tw_town}|{tw_town}|{tw_short}|{hospital_brand}|{hospital_brand}|{hospital_brand}{眼科|妇产科|骨科|小儿科}|{@2-3}H}}
Site: "{Hosp} {Hosp} {Short}"
Town: |
  {LOCATION:{Taipei|Taichung|Tainan|Kaohsiung|Hualien|Taitung|Yilan|Pingtung|Chiayi|Hong Kong|Shenzhen|Shanghai|Japan|Vietnam|Thailand|Indonesia|Macau}}
  {Place}
problem: |
  {fever|dyspnea|chest pain|abdominal pain|tarry stool|dizziness|general weakness|productive cough|poor appetite|hematuria|conscious change|low back pain|SOB}
illness: |
  {HTN|type 2 DM|CAD|CKD stage {3-5}|ESRD|COPD|HCC|old CVA|pneumonia|UTI|Af|CHF|lung cancer|cellulitis|sepsis|HBV carrier|BPH|GERD}
  {Parkinson's disease|Alzheimer's disease|Graves' disease|Crohn's disease|Kawasaki disease|Hodgkin lymphoma|Bell's palsy|Colles' fracture|Fournier's gangrene}
  {巴金森氏症|阿兹海默症|川崎氏症|葛瑞夫兹氏病|梅尼尔氏症|何杰金氏淋巴瘤|克隆氏症|贝塞特氏症|唐氏症|修格兰氏症|恙虫病|乌脚病}
study: |
  {CXR|Brain CT|Chest CT|Abdominal echo|EKG|MRI|PES|Colonoscopy|Cardiac echo|Biopsy|KUB|Bone scan|Pathology|B/C|U/A}
medicine: Tazocin Lasix Norvasc Plavix Bokey Augmentin Nexium Acetaminophen Concor Metformin Morphine Cefazolin Ultracet Keppra Lipitor Januvia Eliquis Stilnox
local_field: |
  {Name|Patient|Patient name|姓名}{c}{{Pt}|{Pt}|{Western}|{Pt} ({Western})}{s}{Sex{c}{M|F}|{M|F}|{男|女}}{s}{Age{c}{AGE:{18-95}}|{Years}|{Age}}
  {Pt}{s}{No}{s}{{M|F}/{AGE:{18-95}}|{AGE:{18-95}}{M|F|/M|/F|Y}|{Age}{男|女}}{s}{{5-12}{A|B|C}-{01-30}|Bed {1-30}-{1-3}|}
  {身分证字号|身份证号码|ID No.|HKID|统一编号}{c}{Card}
  {生日|出生日期|DOB|Birthday|Date of birth}{c}{Full}
  {地址|住址|户籍地址|Address|居住地}{c}{Addr}
  {Occupation|职业}{c}{{Job}|{Work}|nil|无}{s}{Travel{c}{denied|{Town}}|TOCC{c}(-)}
  {Tel|Phone|TEL|联络电话|手机|Contact}{c}{Tel}
  {Stamp}{s}{Progress note|Admission note|Duty note|On service note|护理纪录|Weekly summary|OPD note|Consultation}{{s}{Dr}|}
  {Hosp}{s}{出院病历摘要|诊断证明书|转诊单|Discharge Summary|急诊病历}
local_sentence: |
  {This|The|A} {Years} {man|woman|male|female|gentleman|lady|boy}{ patient|}{, a {Work},|, {Pt},| ({Job})||} {has a history of|with|is a case of|was diagnosed with} {illness}{ since {Vague}| and {illness}|}.
  {{Mr.|Ms.|Mrs.} {{PtSur}|{PERSON:{romanised_surname}}|{Pt}}|{Pt}} is a {Years} {{Work}|{Job}|male|female} {living in|from|who lives in} {Town}.
  {Years} {男性|女性|male|female|M|F}，{{Job}|{Work}}，{住|家住|居住于}{Place}，{因|c/o |主诉}{problem} {for {2-9} days|{span_of_time}}{入院|来诊|}。
  {He|She|The patient} {visited|went to|was sent to|was admitted to|was transferred from|was followed at|was brought to} {Site} {ER |OPD |}{on {Date}|in {Vague}|for help|first}, {where {study} showed {illness}|and {illness} was told}.
  {problem} {was noted|developed|occurred|started} {on {Date}|since {Date}|at {Clock}|in {Vague}|around {Clock} on {Date}}{.|, and subsided on {Date}.}
  {illness}{,|} s/p {PCI|OP|ORIF|TKR|CCRT|LC|TACE|appendectomy|C/S|stenting} {on {Date}|in {Vague}|({Vague})|({Date}, {Hosp})|at {Site} in {Vague}}{.|, f/u at {Site}.|, by {Dr}.}
  {study} {({Date})|on {Date}|{Date}|({Date}, {test_label} {Test})|({Test})}{:| showed| revealed|：} {illness}{.|, compared with {Date}.|, no interval change.}
  {Date}{ |: }{{study}|{local_lab}}{; |, |\n}{Date}{ |: }{local_lab}
  {medicine} {{1-4}g q{6|8|12}h|{1-2}# {QD|BID|TID|HS}} {({Date}{-|~| - }{Date})|since {Date}|({Date}-)|from {Date} to {Date}|until {Date}}
  {Consult|Consulted|Discussed with|Informed|会诊|已告知|照会|D/W|Seen by} {{dept} |}{Dr}{, {suggest {study}|keep {medicine}}|，{advice}|.}
  {Arrange|安排|预计|预约} {{study}|OPD f/u|MBD|OP|回诊} {on |于|}{{Date}|{Time}}{ {Dr}{门诊| OPD|}|（{dept}{Dr}）|}{。|.}
  {Under the impression of {illness}, |}{he|she} was {admitted|discharged|transferred to ICU|extubated|referred to {Hosp}} on {{Date}|{Time}}.
  {Explained to|Informed|Family meeting with} {his|her} {son|daughter|wife|husband} {{Who}|({Who}, {Tel})|{Mr.|Ms.} {Sur}}{, DNR signed on {Date}|}.
  {He|She} {works|worked|used to work} {as a {Work}|at {Firm}|in {Town} as a {Work}|for {Firm} as a {Work}}{ for {3-40} years| until {Vague}|}.
  {Travel history: |TOCC: |He traveled to |She came back from }{Town} {in {Vague}|on {Date}|({Date}-{Date})}{.|; occupation: {Work}.}
  {Father|Mother|Brother|Sister}{: | had | died of }{illness} {at age {AGE:{30-92}}|at {AGE:{30-92}} y/o|({Age})|in {Vague}}.
  {个案|病人|案主}{{Pt}|}{为|是|系}{Age}{男性|女性}，{从事|原为|退休前为|职业为}{Job}，{与{kin}同住于|独居于|设籍|现居}{{Place}|{Addr}}。
  {主要照顾者|主要联络人|紧急联络人|决策者}{为|：}{kin}{ |}{Name}{（{Age}，{Job}）|}，{电话|手机|TEL:}{Tel}。
  {{PtSur}{伯伯|阿嬷|阿公|太太|小姐|先生|奶奶|妈妈|小弟|妹妹|婆婆|伯|生|太}|{PERSON:阿{given_character}}{伯|嬷|姨|}|{PtGiven}}{表示{symptom}|主诉伤口痛|可自行下床|由{kin}陪伴|情绪平稳}，{予卫教|续观察|续追踪}。
  {Clock}{ |，}{病人|Pt }{c/o {problem}|BT {37.5-39.9}°C|由急诊推床入|返室}，{告知|通知|call }{Dr}，{依医嘱给予|给}{medicine}{ st| 1 amp|}。
  {转介|下转|后送|转送|安排入住|出院后至}{{Hosp}|{Hosp}|{Spot}}{续照护|复健|洗肾|追踪|覆诊}，{窗口|联络人}{{Name}|{Sur}{小姐|先生|社工}}{ {Tel}|，分机{CONTACT:{#4-5}}|}。
  {请洽|请电|咨询专线|如有问题请联络|Tel:}{ |}{CONTACT:{phone}{{分机|#|转}{#3-5}|}}{，LINE ID：{CONTACT:{handle}}|，LINE（{CONTACT:{handle}}）|, ext. {CONTACT:{#4}}|，e-mail: {Mail}||}。
  {骑机车|开车|步行}{行经|于|在}{{Spot}|{Addr}}{发生车祸|自摔|遭撞击}，{由119|由救护车}{于{Time}|}送至{{Hosp}|本院}急诊。
  {病人|病患}因上述{原因|疾病}，于{Full}{至本院急诊|住院}，{Full}{接受手术|出院}，宜休养{1-3:zh}个月。
  {{study}|Prenatal exam|OP|Dialysis|Treatment|{medicine}} {was done|was started|was arranged|had been given} at {Site}{ in {Vague}| on {Date}| first|}, {then referred to us|{english_measure}|by {Dr}}.
  {先送|曾在|回|想在|已交班给|原于|目前在}{Short}{急诊|洗肾|拿药|追踪|住院|治疗|复健}，{{Date}转本院|{Sur}{brief_rank}已知|{english_measure}}。
  {Menarche|Menopause|Married|Onset|Diagnosed|Smoking since|First noted} {at |at age |}{AGE:{11-60}}{;|,} {{english_measure}|{problem} since {DATE:{1-11} {AM|PM}}|LMP {Date}}.
  {Operated by|Performed by|Read by|Asst:|Assisted by|Signed} {{Dr}|{Western}|{R{1-4}|VS|NP} {Western}}{, M.D.| and {Western}|}{ on {Date}|}.
  {{Mr.|Miss|Mrs.} {PERSON:{romanised_surname}}|{Western}}, {aged {AGE:{18-95}}|a {Work}}, {from {LOCATION:{foreign_town}}|is a {Work}|lives in {Town}}.
  {kin}{Name}（{{Job}|{Job}，{Tel}|{Place}人|{Tel}}）{已到院|以电话同意|表示了解|自{Place}返回}，{雇主|公司}{{Firm}|{LOCATION:{brand}{营造|工程|食品|电子}}}{已知悉|派员探视}。
  {Specimen|Wristband|Blood sample|Tube} {labelled|marked|checked:} {Pt} {No}{ was sent|}, {医字第{ID:{#4-6}}号|{english_measure}}.
  {伤口|引流管|尿管|石膏}{于|预计|}{DATE:{1-12}/{1-31}}{可拆|移除|更换|已拔}，{于|在}{{Place}|{Spot}}{工地|家中|附近}{休养|受伤}。
foreign_town: |
  {Manila, Philippines|Cebu|Surabaya, Indonesia|Central Java|Hanoi, Vietnam|Chiang Rai, Thailand|Penang, Malaysia|Osaka, Japan|Seattle, USA|Sydney|Yangon}
local_lab: |
  WBC {#4-5}/{u|μ}L, Hb {6.0-15.9} g/dL, PLT {50-400}{k|000}
  BUN/Cr {8-90}/{0.5-9.9}, Na/K {125-148}/{2.8-5.9}
  {CRP|HbA1c|Lactate|PCT|CEA} {0.5-12.9}{ mg/dL|%|}
  {AST/ALT|GOT/GPT} {10-31}/{10-90}
local_clinical: |
  {local_lab}{.|;} {local_lab}.
  {V/S: |Vital signs: |}{T/P/R|TPR} {36.0-39.0}/{60-120}/{14-26}, BP {90-170}/{50-100}{ mmHg|}, {E{1-4}V{1-5}M{1-6}|SpO2 {88-100}%|I/O {#4}/{#4}}.
  {S: |CC: |Chief complaint: |}{problem} {for {2-9} days|since yesterday|since {2-6} weeks ago|off and on}.
  {A: |Imp: |Impression: |# |PHx: }{illness}, {r/o {illness}|under control|improving|for {5-30} years|cT{1-4}N{0-2}M0}.
  {P: |Plan: |}{Keep|Add|Hold|Taper|Shift to} {medicine} {{1-2}#|1/2#|{5-500}mg|0.5 tab} {QD|BID|TID|Q8H|PRN}{ x {3-28} days|}, {f/u {study}|OPD f/u in {1-4} weeks|on Foley|remove Port-A}.
  {Murphy's sign|McBurney point tenderness|Babinski sign|Kernig's sign|Homans' sign|Tinel sign} {(-)|(+)|negative}, {muscle power {3-5}/5|pain score {1-9}/10|grade {1-4}/6 murmur|pupil {2-4}/{2-4}|LN {0-5}/{10-28}}.
  {He|She} {went to LMD|visited a local clinic|came to our ER|was admitted to our ward} {{2-9} days ago|this morning|for further management}.
  {病人|个案}{意识清楚|呼吸平顺|伤口干净}，{illness}{控制中|病史}，{已卫教家属|于本院门诊追踪|续予观察|由119送入}。
field: "{local_field} {local_field} {common_field}"
sentence: "{local_sentence} {local_sentence} {common_sentence}"
clinical: "{local_clinical} {local_clinical} {english_lookalike} {english_lookalike} {english_lookalike} {common_clinical} {lookalike}"
Sign: "{Name} {Name} {Name} {Name} {Name} {Western}"
