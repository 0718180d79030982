# Three made-up hospitals, each with its own style of notes.
# In a section's templates, {slot} is a PHI value (see notes.py) or an entry of that list in phrases.yaml.
# In numbers and phones, # stands for a digit and ? for a capital.
# Dates and times are Python format strings: {t} is the datetime, and {roc} is its year in the Republic of China calendar.
lakeside:
  locale: zh_CN
  dates: ["{t:%Y-%m-%d}", "{t:%Y-%m-%d}", "{t.year}年{t.month}月{t.day}日"]
  times: ["{t:%Y-%m-%d %H:%M}"]
  numbers: ["ZY#######", "########"]
  phones: ["13#########", "18#########", "0###-########"]
  sections:
    入院记录:
      - "姓名：{patient} 性别：{sex} 年龄：{age} 职业：{job}\n住址：{address}\n住院号：{number} 入院时间：{time}\n主诉：{complaint}。\n现病史：{onset}，{earlier}至{hospital}就诊，{finding}。{general}\n记录医师：{doctor}"
      - "患者{patient}，{sex}，{age}，{job}，因“{complaint}”于{date}入院。{history}出生于{region}，{habit}。联系人：{relative}，电话：{phone}。\n查体：{vitals}。{exam}\n初步诊断：{diagnosis}。"
    病程记录:
      - "{time} {doctor}主任医师查房\n{course}{vitals}。{lab}。{plan}\n医师签名：{doctor}"
      - "{time} 日常病程\n{course}复查（检查号{test_number}）：{finding}。已告知家属{relative}，{plan}"
    出院记录:
      - "姓名：{patient} 年龄：{age} 出院日期：{date}\n出院诊断：{diagnosis}。\n诊疗经过：入院后{lab}，{plan}{course}\n出院医嘱：{advice}可至{hospital}复查，咨询电话：{phone}。"
hillside:
  locale: zh_CN
  dates: ["{t.year}.{t.month}.{t.day}", "{t:%Y/%m/%d}"]
  times: ["{t.year}年{t.month}月{t.day}日{t.hour}时{t.minute}分", "{t:%Y.%m.%d %H:%M}"]
  numbers: ["??-######", "#########"]
  phones: ["15#-####-####", "#######"]
  sections:
    首次病程:
      - "【一般情况】{patient},{sex},{age},现住{address},系{job}。\n【病史】{onset}。{earlier}曾在{hospital}住院(病案号{number}),{finding}。{history}\n【诊断】{diagnosis}\n{doctor}/{doctor} {time}"
    查房记录:
      - "{date}随{doctor}副主任查房,{course}{exam}{lab}。{plan}其子{relative}({phone})表示理解。  {doctor}"
    转院小结:
      - "{patient}({number}),{age},籍贯{region}。{complaint},{diagnosis}。{general}定于{time}转{hospital}。{advice}"
harbour:
  locale: zh_TW
  dates: ["{roc}/{t:%m/%d}", "民國{roc}年{t.month}月{t.day}日"]
  times: ["{roc}/{t:%m/%d %H:%M}"]
  numbers: ["?#########", "#######-#"]
  phones: ["09##-###-###", "(0#)####-####"]
  sections:
    Admission note:
      - "病人 {patient}，{age}{sex}性，從事{job}，居住於{address}。Chart No. {number}\nCC: {complaint}\n{earlier} 至{hospital}求診，{finding}。{history}\nImpression: {diagnosis}\nVS {doctor}"
    Progress note:
      - "{time} S: {course} O: {vitals}; {lab}\nP: {plan}已向家屬{relative}解釋，Tel {phone}。R2 {doctor}"
    Discharge summary:
      - "{patient}（{age}，{region}人）因{diagnosis}住院，{date}出院。{advice}轉介至{hospital} OPD f/u。主治醫師 {doctor}"
