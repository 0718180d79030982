# Addresses and hospitals. A pattern can only guess where a Chinese name starts, so these have a low confidence.
parts:
  in_name: '(?<=[协仁泰祥太同安康永])和|(?![在于至到往由经从去及与和的了或是为住送来回转请就诊当本我该贵外上下正规专各家系生])<han>'
  division: '<in_name>{2,7}?(?:省|自治[区州县]|[市县区旗])'
  locality: '(?:<in_name>|[上下和家]){1,7}?(?:[镇乡村里路街巷]|街道|大道|小区|花园|社区)'
  house: '(?:[\dA-Z一二三四五六七八九十-]{1,6}(?:号楼|单元|[号栋幢座室楼组巷弄段邻])(?:之\d{1,2})?)'
  proper: '(?:St\.|Mt\.|(?!The |An? |At |In )[A-Z][A-Za-z''&-]++)'

rules:
  - type: LOCATION
    confidence: 0.92
    cues: 住址 地址 出生地 籍贯 户籍地 常住地 居住地 工作单位 工作单位名称 单位名称 工作地点
    pattern: '<cue> ?[:\]】] {0,2}(?!无|不详|同上)((?:<han>|[A-Z\d#-]){2,50}?)(?:(?!<han>|[A-Z\d#-])|(?=联系|电话|职业|民族|婚姻|入院|住院号|邮编|现住址))'
  - {type: LOCATION, confidence: 0.8, cues: 家住 现住 现居 居住于 出生于 生于 暂住 祖籍, pattern: '<cue>(<division>{1,3}<locality>{0,3}<house>{0,5})'}
  - {type: LOCATION, confidence: 0.75, cues: 号 组 栋 幢 室, pattern: '<division>{0,3}<locality>{1,3}<house>{0,4}[\d一二三四五六七八九十-]{1,6}<cue>'}
  - {type: LOCATION, confidence: 0.9, cues: 邮编 邮政编码 邮递区号 ZIP zip_code, pattern: '<cue><gap>(\d{3,6}(?:-\d{4})?)(?!\d)'}
  - type: LOCATION
    at: number
    confidence: 0.9
    pattern: '\d{1,5} (?:(?:<proper>|\d\d?(?:st|nd|rd|th)) ){1,3}(?:Street|St|Avenue|Ave|Road|Rd|Lane|Drive|Blvd|Boulevard|Court|Way)(?![a-z])(?:\.?, (?:Apt|Suite|Unit)\.? ?#?\w{1,5})?(?:, <proper>(?: <proper>)?, [A-Z]{2}(?: \d{5})?(?![A-Za-z]))?'

  - {type: LOCATION, confidence: 0.9, cues: PO_Box P.O._Box, pattern: '<cue> \d{1,6}'}

  - type: HOSPITAL
    confidence: 0.7
    cues: 医院 卫生院 保健院 卫生所 卫生室 诊所 门诊部 卫生服务中心 疾控中心
    pattern: '(?:(?<!<han>)|(?<=[在于至到往由经从去及住送回转请]))(?!三甲|社区|公立|私人|其他|附近|最好|建议|可以|一定|如果|需要|应该|及时|尽快|选择|哪)<in_name>{3,14}?(?<![好大小个型级甲立规业地])<cue>'
  - type: HOSPITAL
    confidence: 0.85
    cues: Hospital Clinic Center Centre Infirmary
    pattern: '(?<![A-Za-z])(?:<proper> ){1,4}(?=[A-Z])<cue>(?! Course)'
