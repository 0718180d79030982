# Identity numbers, record numbers and contact details. docs/rules.md describes the format.
# Patterns see folded text: half-width and Simplified. In a list of words, _ is a space.
parts:
  gap: '[ :=#|\]】(]{0,4}(?:(?:为|是|is|was|[Nn]o\.?|[Nn]umber|ID)[ :#]{0,3}){0,2}'
  code: '(?=[A-Za-z/-]{0,8}\d)(?=[A-Za-z\d*/.-]{4})[A-Za-z\d](?:[A-Za-z\d*]|[/.-](?=[A-Za-z\d]))+(?:\([\dA]\))?'
  # A number that is followed by a unit is a measurement, not an identifier.
  no_unit: '(?![\d%]|\.\d| ?(?:[mμunpk]?[gl](?![a-z])|I?U|mL|cop|cell|/[A-Za-zμ]|[万元个次单毫拷]))'
  apart: '(?<![\d.])'
  dialled: '\(?\+?\d[\d*]{0,12}(?:(?:\) ?|[-.]| (?=\d{3})(?!(?:19|20)\d\d[-/.年]\d))\(?[\d*]{2,12}){0,4}'

rules:
  - {type: ID, at: number, confidence: 0.99, pattern: '\d{6} ?(?:(?:19|20)\d\d[01]\d[0-3]\d|\*{8}) ?\d{3}[\dXx](?!\d)'}
  - {type: ID, at: number, confidence: 0.95, pattern: '(?<!-)\d{3}-\d\d-\d{4}(?![\d-])'}
  - {type: ID, at: number, confidence: 0.7, pattern: '<apart>(?<!rs)(?<!字[A-Z])(?!(?:19|20)\d\d[01]\d[0-3]\d(?!\d))\d{7,}+(?<!000)<no_unit>'}
  - {type: ID, at: number, confidence: 0.7, pattern: '<apart>\d{9,}[Xx]?<no_unit>'}
  - type: ID
    confidence: 0.85
    pattern: '[A-Z](?<![A-Za-z\d].)(?<!准字.)(?!(?<=Q)Q)[A-Z]{0,4}-?(?:\d{5,}|\d{2,4}-\d{3,})(?:[A-Z\d]|-(?=[A-Z\d]))*(?:\([\dA]\))?<no_unit>'
  - type: ID
    confidence: 0.97
    cues: >-
      住院号 病案号 病历号 门诊号 急诊号 登记号 就诊号 卡号 编号 医保号 社保号 证号 档案号 流水号 护照号 工号 发票号 保单号 检查号 病理号
      影像号 片号 CT号 超声号 标本号 样本号 条码 条码号 单号 检验号 血袋号 序列号 序号 会诊号 处方号 字号 证件号码 病历号码 身份证号码 身份证 身分证 ID号 ID HKID
      MRN MR# SSN SS# NHS medical_record record chart account acct case encounter policy member insurance plan Medicare Medicaid
      license licence serial accession specimen claim reference identifier social_security passport S/N SN
    pattern: '<cue><gap>(<code>)<no_unit>'
  # A form with a box for each digit.
  - {type: ID, confidence: 0.95, cues: 身份证 身份证号 身份证号码 证件号码 住院号 病案号 卡号, pattern: '<cue><gap>(\d(?: \d){5,17}(?: [Xx])?)(?!\d)'}
  - {type: ID, confidence: 0.9, cues: 车牌 车牌号, pattern: '<cue><gap>(<han>[A-Z][·-]?[A-Z\d]{5,6})'}
  - {type: ID, confidence: 0.9, pattern: '[京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼][A-HJ-NP-Z][· -]?(?=[A-Z\d]{0,2}\d[A-Z\d]{0,3}\d)[A-HJ-NP-Z\d]{5,6}(?![A-Za-z\d.])'}
  # MAC and IPv6 addresses. A run of clock times or a ratio has no letter.
  - {type: ID, confidence: 0.95, pattern: '[\dA-Fa-f](?<![A-Za-z\d].)(?=[\d:-]{0,15}[A-Fa-f]|\d:)[\dA-Fa-f](?:(?::[\dA-Fa-f]{2}){5}|(?:-[\dA-Fa-f]{2}){5})(?![A-Za-z\d])'}
  - {type: CONTACT, confidence: 0.95, pattern: '[23Ff](?<![A-Za-z\d].)[\dA-Fa-f]{3}(?=[\dA-Fa-f:]{0,34}::|(?::[\dA-Fa-f]{1,4}){7})(?:::?[\dA-Fa-f]{1,4}){1,7}(?![A-Za-z\d])'}

  - {type: CONTACT, at: number, confidence: 0.97, pattern: '(?<![A-Za-z.])(?:86[ -]?)?1[3-9]\d[ -]?[\d*]{4}[ -]?\d{4}(?!\d)'}
  # Numbers in spaced pairs. A row of readings looks the same, but has no leading 0 or mobile prefix, or goes on.
  - {type: CONTACT, at: number, confidence: 0.85, pattern: '(?<![A-Za-z.-])(?<!\d )(?:0[1-9]|1[3-9]\d)(?: \d\d){4}(?! ?\d|\.\d)<no_unit>'}
  - {type: CONTACT, at: number, confidence: 0.9, pattern: '(?<![A-Za-z.-])09\d\d[ -]?\d{3}[ -]?\d{3}(?!\d)'}
  - {type: CONTACT, at: number, confidence: 0.92, pattern: '(?<![A-Za-z.-])0\d{1,3}-(?:\d{6,8}|\d{3,4}-\d{4})(?:-\d{1,5})?(?!\d)'}
  - {type: CONTACT, at: number, confidence: 0.92, pattern: '(?<![A-Za-z.-])(?:1-)?[1-8]\d\d[-. ]\d{3}[-.]\d{4}(?![\d-])'}
  - {type: CONTACT, confidence: 0.92, pattern: '\(\d{2,4}\) ?\d{3,4}[ -]?\d{4}(?!\d)'}
  - {type: CONTACT, confidence: 0.92, pattern: '\+(?<![\d)].)\d{1,3}(?:[ -]?\d){8,12}(?!\d)'}
  - type: CONTACT
    confidence: 0.97
    cues: >-
      电话 电话号码 手机 手机号 手机号码 联系方式 传真 拨 拨打 电询 致电 来电 专线 热线 请洽 座机 QQ QQ号
      tel tel. phone telephone mobile cell fax pager call callback contact
    pattern: '<cue><gap>(?!\d{1,5}(?![\d*)]|[ .-]\d{3}))(<dialled>)<no_unit>'
  - {type: CONTACT, confidence: 0.95, cues: 电话 电话号码 手机 手机号 联系方式 传真 tel tel. phone telephone mobile fax, pattern: '<cue><gap>(\+?\d{1,4}(?:[ .]\d{1,3}){3,10})(?!\d)<no_unit>'}
  - {type: CONTACT, confidence: 0.9, cues: 分机 内线 短号 ext ext. pager, pattern: '<cue><gap>(\d{3,6})(?!\d)'}
  - {type: CONTACT, at: number, confidence: 0.9, pattern: '(?:(?<=\d{4}[转#x])|(?<=\d{4} [转#x]))\d{2,5}(?!\d)'}
  - {type: CONTACT, confidence: 0.9, cues: 微信 微信号 WeChat LINE_ID, pattern: '<cue><gap>([A-Za-z\d][A-Za-z\d_.-]{3,30}[A-Za-z\d])'}
  - {type: CONTACT, confidence: 0.99, cues: ['@'], pattern: '[A-Za-z\d][A-Za-z\d._%+-]*+<cue>(?:[A-Za-z\d-]++\.)+[A-Za-z]{2,}'}
  - {type: CONTACT, confidence: 0.97, cues: 'http:// https:// www.', pattern: '<cue>[!#-&*-;=?-Z_a-z~]{2,400}[A-Za-z\d/]'}
  - {type: CONTACT, at: number, confidence: 0.85, pattern: '<apart>[1-9]\d{1,2}(?:\.\d{1,3}){3}(?!\.?\d)'}
