# Dates, clock times and ages.
parts:
  numeral: '[〇一二三四五六七八九零两十廿卅百]'
  year: '(?:19|20)\d\d'
  roc_year: '1[0-2]\d|0[5-9]\d'
  month: '1[0-2]|0?[1-9]'
  day: '3[01]|[12]\d|0?[1-9]'
  padded_day: '(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])'
  clock: '(?:2[0-3]|[01]?\d):[0-5]\d(?::[0-5]\d(?:(?:\.\d+)?Z|\+[01]\d:?[03]0)?)?(?: ?[AaPp]\.?[Mm](?![a-z]))?'
  daytime: '[上中下]午|凌晨|晚上?|早上|清?晨|夜间'
  spoken_clock: '<daytime>?(?:<clock>|\d\d?[时点](?:\d\d?分(?:\d\d?秒)?|半)?许?)'
  # A time may follow its date without a space, as in 2020-01-1508:30.
  then_time: '(?:[ T,]{0,3}<spoken_clock>|[上中下]午|凌晨|(?!\d))'
  month_day: '(?:<month>|<numeral>{1,2}) ?月 ?(?:<day>|<numeral>{1,3}) ?[日号]<then_time>'
  month_alone: '(?:<month>|<numeral>{1,2})月(?:份|初|底|[上中下]旬)?'
  ordinal: '<day>(?:st|nd|rd|th)?(?!\d)'
  then_year: '(?:,? |, ?|-)?(?:<year>|''\d\d)(?!\d)'

rules:
  - {type: DATE, at: number, confidence: 0.99, pattern: '<year> ?[-/.\\] ?<month> ?[-/.\\] ?<day><then_time>'}
  - {type: DATE, at: number, confidence: 0.99, pattern: '(?:\d{2,4}|<numeral>{2,5}) ?年 ?<month_day>'}
  - {type: DATE, at: number, confidence: 0.95, pattern: '(?:<year>|<roc_year>|[一二][九〇零]<numeral>{2}) ?年 ?<month_alone>'}
  - {type: DATE, at: number, confidence: 0.9, pattern: '(?:<year>|[一二][九〇零]<numeral>{2})年(?![版代])(?:[上下]半年|春节|[初底春夏秋冬])?'}
  - {type: DATE, at: number, confidence: 0.97, pattern: '<apart><month_day>'}
  - {type: DATE, at: number, confidence: 0.9, pattern: '(?<![\d/.-])(?:<roc_year>)(?:/<month>/|\.<month>\.|-<month>-)<day><then_time>(?![/.-]\d)'}
  - {type: DATE, at: number, confidence: 0.95, pattern: '(?<![\d/.-])<day>[-/.]<day>[-/.]<year><then_time>'}
  - {type: DATE, at: number, confidence: 0.6, pattern: '(?<![\d/.-])(?:<month>/<day>/\d\d|[0-2]\d[-/.]<month>[-/.]<day>)<then_time>(?![/.-]\d)<no_unit>'}
  - {type: DATE, at: number, confidence: 0.8, pattern: '(?<![A-Za-z.-])<year><padded_day>(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?<then_time>'}
  - {type: DATE, at: number, confidence: 0.8, pattern: '(?<![A-Za-z./-])(?:<year>[-/.]<month>|<month>/<year>)(?![/.-]?\d)<no_unit>'}
  - {type: DATE, at: number, confidence: 0.95, pattern: '(?<![\d/.-])<month>[-/.]<day> {1,2}<clock>'}
  - {type: DATE, at: number, confidence: 0.7, pattern: '(?<![\d/.-])(?:0[1-9][-/]<day>|1[0-2][-/]0[1-9])(?![/.-]?\d)<no_unit>'}
  - {type: DATE, at: number, confidence: 0.75, pattern: '(?<![\d:.*])(?:2[0-3]|[01]\d):[0-5]\d(?::[0-5]\d)?(?![\d:])'}
  - {type: DATE, at: number, confidence: 0.75, pattern: '<apart>\d\d?[时点]\d\d分'}
  - {type: DATE, confidence: 0.97, cues: 民国 中华民国, pattern: '<cue> ?(?:\d{2,3}|<numeral>{2,5}) ?年(?: ?(?:<month_day>|<month_alone>))?'}
  - {type: DATE, confidence: 0.7, cues: 今年 去年 明年 同年 次年 前年, pattern: '<cue>(?:<month_day>|<month_alone>)'}
  - {type: DATE, confidence: 0.7, cues: 本月 上月 下月 同月, pattern: '<cue><day>[日号]'}
  # The second date of a range. If it stayed next to a shifted date, it would reveal the shift.
  - {type: DATE, at: number, confidence: 0.9, pattern: '<year>[-/.]<month>[-/.]<day> ?[至到~-] ?(<month>[-/.]<day>)(?![/.-]?\d)'}
  - {type: DATE, at: number, confidence: 0.9, pattern: '<month>月<day>[日号] ?[至到~、及和-] ?(<day>[日号])(?:、(<day>[日号]))?'}
  - {type: DATE, at: number, confidence: 0.9, pattern: '<month>月<day>(?:[至到~、-]<day>){1,6}[日号]'}
  - {type: DATE, at: number, confidence: 0.6, pattern: '(?<![\d/.-])<month>[/.]<day>(?=复[查诊]|拆线|回诊|[出入]院|手术)'}
  - {type: DATE, at: number, confidence: 0.72, pattern: '(?<![A-Za-z.-])1[01]\d<padded_day>(?!\d)<no_unit>'}
  - {type: DATE, at: number, confidence: 0.9, pattern: '<year>-[A-Z][A-Za-z]{2}-<day>(?!\d)'}
  - {type: DATE, at: number, confidence: 0.95, pattern: '<day>-<month>月 ?-(?:<year>|\d\d)(?!\d)'}
  - {type: DATE, confidence: 0.8, cues: 日期 生日 时间 date DOB, pattern: '<cue><gap>(<roc_year><padded_day>)(?!\d)'}
  - {type: DATE, confidence: 0.7, cues: 'on since until 于', pattern: '<cue> ?(<month>/<day>)(?![/.-]?\d)<no_unit>'}
  - type: DATE
    confidence: 0.97
    cues: &months >-
      January February March April May June July August September October November December
      Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec
    pattern: '<cue>\.?(?: ?<ordinal>(?:-<ordinal>(?=,))?(?:<then_year>(?: <clock>)?|(?![:A-Za-z])<no_unit>)|(?: of)?<then_year>)'
  - {type: DATE, confidence: 0.97, cues: *months, pattern: '(?<![\d.])<ordinal>(?: of |[ -])?(?=[A-Z])<cue>(?:\.?<then_year>|-\d\d(?!\d))?'}

  # 65岁以上 ("over 65") and 15-45岁 describe people in general, so they are not matched.
  - type: AGE
    at: number
    confidence: 0.9
    pattern: '(?<![.~到至<>≥≤-])(?:\d{1,3}(?:\.5)?|<numeral>{1,5})[多余]?周?岁(?:半|\d\d?个?月(?![经开]))?(?!以[上下后前内]|之[间前后]|[~到至-]\d|数)'
  - {type: AGE, at: number, confidence: 0.95, pattern: '(\d{1,3})[ -]?(?:(?:years?|yrs?|months?|weeks?|days?)[ -]old|years of age|y/o|y\.o|yo(?![a-z]))'}
  - {type: AGE, at: number, confidence: 0.7, pattern: '(?<=[男女][/,])(\d{1,3})(?=[ ,/]|$)|(?<![^\s(])([2-9]\d)(?:Y|[MF](?= (?:with|who|present|p/w)))(?![A-Za-z])'}
  - {type: AGE, at: number, confidence: 0.7, pattern: '<apart>(\d\d?个月)大'}
  - {type: AGE, confidence: 0.9, cues: 龄, pattern: '年\s{1,4}<cue>[\s:|]{0,3}(\d{1,3})(?![\d岁周个月天.~-])'}
  - {type: AGE, confidence: 0.9, cues: ninety, pattern: '(<cue>(?:-[a-z]{3,5})?)[ -]years?[ -]old'}
  - {type: AGE, confidence: 0.9, cues: 年龄 享年 age aged in_his in_her, pattern: '<cue>[ :|]{0,3}(?:of )?(\d{1,3}(?:个?月(?:\d\d?天)?|天)?)(?![\d岁周~-]|\.\d| (?:to|and|or) )'}
