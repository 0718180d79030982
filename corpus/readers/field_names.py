"""The vocabulary of field names: what the name of a column, key or XML tag says about its value.

Reading and redaction both use it. Every name here is spelled as `canonical` returns it.
"""

import re
import unicodedata
from functools import lru_cache

from corpus.folding import fold

# The names that are recognised without a flag, for each role that a field can have. Earlier names are preferred.
_USUAL_NAMES = {
    "text": "text notetext notecontent note notes content body reporttext "
    "文本 正文 内容 內容 病历内容 病歷內容 文书正文 病历文本 病历正文 记录内容 文书内容 病程记录 病历 病歷",
    "id": "id noteid documentid docid recordid 文书id 文书编号 记录id 记录编号 编号 編號",
    "patient_id": "patientid patient subjectid mrn pid "
    "患者id 病人id 患者编号 病人编号 患者号 病案号 病历号 病歷號 病歷號碼 住院号 住院號 personid",
    "visit_id": "visitid encounterid admissionid hadmid 就诊id 就诊号 就诊流水号 住院流水号 就診號 visitoccurrenceid",
    "department": "department dept departmentname 科室 科室名称 科别 科別",
    "section": "section sectionid sectionheader notetype category 文书类型 文书名称 记录类型 病历类型 章节",
}
USUAL_NAMES = {role: names.split() for role, names in _USUAL_NAMES.items()}
_METADATA_ROLE_BY_NAME = {name: role for role, names in USUAL_NAMES.items() if role != "text" for name in names}

# The roles whose values identify a patient. Redaction replaces them with pseudonyms.
PATIENT_ID_ROLES = ("patient_id", "visit_id")

# Sections of a clinical note, such as 主诉 (chief complaint) and 现病史 (history of present illness).
_CLINICAL_SECTION = re.compile(
    ".*(?:主诉|主訴|史|记录|記錄|紀錄|诊断|診斷|检查|檢查|查体|情况|情況|经过|經過|医嘱|醫囑|计划|計畫|所见|所見|意见|小结"
    "|摘要|病程|方案|建议|建議|治疗|治療|用药|用藥)"
    "|chiefcomplaint|hpi|.*history.*|physicalexam.*|assessment.*|plan|impression|findings|hospitalcourse|diagnosis"
)

# Fields whose whole value is PHI, by PHI type. Names are converted to Simplified Chinese before they are matched.
_PHI_FIELDS = {
    "PERSON": re.compile(
        ".*(?:姓名|联系人|签名|记录者|记录人)"
        "|(?:patient|pt|doctor|physician|provider|staff|author|contact|first|middle|last|full|family|given|sur)?name"
    ),
    "ID": re.compile(
        ".*(?:身[份分]证.*|证件号码?|医保号|卡号|门诊号|住院号|病案号|病历号码?|ssn)|mrn|idcard.*|nationalid|idnumber"
    ),
    "CONTACT": re.compile(".*(?:电话|手机号?|邮箱|联系方式|phone|phonenumber|email)|tel|fax|mobile"),
    "LOCATION": re.compile(
        ".*(?:住址|地址|籍贯|出生地|工作单位|address|addressline)|addr|zip|zipcode|postalcode|city|county|employer"
    ),
    "HOSPITAL": re.compile("医院名称|hospitalname"),
    "DATE": re.compile(".*birthdate|出生日期|出生年月|生日|dateofbirth|dob|birthday"),
}
# Fields that are named for a person. They often hold the person's name, but may hold clinical text: what the patient
# said, or a family history. To be safe in both directions, redaction hides them and the XML reader keeps them.
_PERSON_FIELD = re.compile(".*(?:医师|医生|护士)|患者|病人|doctor|physician|author|family|given")

_PEOPLE = (
    "patient|client|member|subscriber|insured|guarantor|guardian|mother|father|parent|spouse|relative|contact|emergency"
    "|doctor|physician|provider|attending|surgeon|consultant|nurse|staff|author|user|operator|person|signer|nextofkin"
)
_KINDS_OF_NAME = "preferred|maiden|nick|fore|real|legal|birth|first|middle|last|full|family|given"
# More names of such fields, with the pinyin initials that Chinese systems use. Redaction hides these too. Reading keeps
# them, because some of them can hold clinical text.
_LIKELY_PHI_FIELDS = {
    "PERSON": re.compile(
        ".*(?:名字|曾用名|签字|签章|术者|主刀|助手|药师|技师|麻醉师|护理师|户主|病人名|患者名|用户名|家属|亲属)"
        "|.*(?:操作|录入|审核|报告|检验|送检|申请|制表|导出|打印|经办|填表|创建|修改|陪护|监护|陈述|执行|随访|负责|委托)[人者员]"
        "|姓|名|患儿|产妇|父亲|母亲|配偶"
        f"|(?:.*(?:{_PEOPLE}|{_KINDS_OF_NAME})s?|pat|pt|p|dr|doc|kin|nok|f|l)(?:names?|nm)"
        "|names|initials|nextofkin|emergencycontact|guardian|guarantor"
        "|(?:surgeon|nurse|attending|consultant|provider|clinician|creator|signature|doctor|physician|author)s?"
        "|[a-z]+edby|lastauthor"
        "|(?:br|hz|ys|hs|lxr|js)?xm(?:py)?|xingming|lxr"
        "|.*姓名(?:拼音|全拼|简拼|拼音码|首字母)|拼音(?:姓名|名)|英文名|(?:patient|pat)?name(?:py|pinyin|phonetic|en)"
    ),
    "ID": re.compile(
        ".*(?:(?:证件|护照|社保|医保|保单|登记|档案|就诊|急诊|门诊|住院|病案|病理|影像|检查|标本|条码|发票|处方|车牌|银行账|证)"
        "(?:流水|编)?号码?|工号|车牌|健康卡|医保卡)"
        "|.*(?:mrn|(?:patient|person|member|inpatient|outpatient|insurance|policy|account|accession|medicare|medicaid"
        "|nhs|passport|licen[cs]e|medicalrecord|socialsecurity|hospital)(?:id|no|num|number))"
        "|idno|idnum|inpno|patid|hkid|passport|npi|empi|sfzh?|sfzhm|zjhm|zyh|mzh|bah|brid|ybkh|jzkh"
    ),
    "CONTACT": re.compile(
        ".*(?:(?:电话|手机|传真|微信|qq)号?码?|电子邮件|座机|ip地址|(?:phone|mobile|tel|fax|cell)(?:no|num|number)|telecom"
        "|emailaddress|ipaddress|wechat)|(?:home|work|contact|patient)(?:tel|mobile|cell)|mail|(?:lx|lxr|jt)dh|sjhm?|dhhm"
    ),
    "LOCATION": re.compile(
        ".*(?:邮编|邮政编码|户籍地?|居住地|常住地|所在地|街道|乡镇|门牌号?|工作单位名称|工作地点|学校|经度|纬度"
        "|street|postcode|postalcode|zipcode|birthplace|placeofbirth|employer|employername|latitude|longitude)"
        "|单位名称|township|housenumber|streetname|(?:home|patient)(?:addr|city)|town|workplace|jtzz|jtdz|xzz|hkdz|gzdw"
    ),
    "HOSPITAL": re.compile(".*(?:医院|医院名称|医疗机构|机构名称)|hospital|facility|facilityname"),
    "DATE": re.compile(".*(?:日期[年月日]|出生(?:[月日]|日期|时间)|生日|dob|birth(?:date)?time|dateofbirth)|csrq"),
    "AGE": re.compile(".*年龄|(?:patient)?age|nl"),
    "PROFESSION": re.compile(".*职业|工种|occupation|profession"),
}
# Fields that standards name by a code: the data elements of WS 363, DICOM tags, and the data types of HL7 v2 in XML.
_CODED_PHI_FIELDS = {
    "PERSON": re.compile(
        "de020103900|0010(?:0010|100[15]|1060)|0008(?:0090|10[567]0)|alphabetic|ideographic|fn1|xpn[123]|xcn[234]|pid[569]"
    ),
    "ID": re.compile(
        "de020103000|de0100(?:004|009|010|014|021)00|0010(?:0020|1000)|00080050|cx1|xcn1|pid(?:[234]|1[89])"
    ),
    "CONTACT": re.compile("de02010(?:10|12)00|00102154|xtn[147]|pid1[34]"),
    "LOCATION": re.compile(r"de0201009\d\d|de081000700|00101040|00080081|(?:xad|sad)[1-5]|pid11"),
    "HOSPITAL": re.compile("de081001300|00080080"),
    "DATE": re.compile("de020100501|00100030|0008002[0-3]|ts1|pid7"),
}
# Such a field holds a name if its value looks like one: 麻醉 (anaesthesia) may give the method or the anaesthetist.
_MENTIONS_PERSON = re.compile(f".*(?:姓名|签名|医[生师]|护士|麻醉|{_PEOPLE}).*|.*[者人员]|[a-z]{{0,4}}(?:ys|hs)")
# Usual columns without PHI. They help to tell a header from a row of data.
_OTHER_FIELDS = re.compile(
    "关系|性别|民族|婚姻|婚况|血型|床号|床位|病区|费别|序号|备注|诊断|项目|项目名称|结果|单位|参考值|参考范围|值|数值|药品|药名|药品名称"
    "|剂量|用法|频次|规格|数量|金额|单价|类型|类别|状态|名称|说明|(?:元素|字段|数据元?)(?:名称?|类型|值)|拼音码?|全拼|简拼|年|月|日"
    "|sex|gender|ward|bed|room|unit|units|test|result|value|item|drug|dose|route|diagnosis|status|type|code|remarks?"
    "|comments?|relationship|relation|role|title|year|month|day"
)
_MAX_FIELD_NAME_LENGTH = 40
# A remark in brackets or a number may follow the name, as in 姓名（必填） and phone_2.
_NAME_SUFFIX = re.compile(r"(?:\(.*\)|(?<=.)[\[【].*[\]】]|#\d+|(?<!\d)\d\d?|[/及]关系|[:*?])+$")
# A field with such a name holds a date, unless its value says otherwise: 凝血酶原时间 (prothrombin time) is a duration.
_DATE_FIELD = re.compile(
    ".*(?:日期|时间|年月|日|date|time|timestamp|rq|sj|dt|ts|edat|edon)|date.*|[入出]院|admit(?:ted)?|admission|discharged?"
)
# Numbers in these fields are codes and measurements, however long they are.
_CODE_FIELD = re.compile(
    ".*(?:码|结果|数值|值|剂量|数量|金额|费用|范围|code|codes|icd|loinc|snomed|conceptid|result|value|dose|amount"
    "|count|range|version|offset|unit)|icd.*|start|end"
)

# These XML tags give the field's name in an attribute: <section name="主诉">.
GENERIC_TAGS = ("section", "field", "item", "element", "column", "章节", "段落", "字段", "项目")
FIELD_NAME_ATTRIBUTES = ("name", "title", "名称", "标题")


@lru_cache(maxsize=4096)
def canonical_name(name: str) -> str:
    """Normalise a field name for comparison: "Patient ID" and "patient_id" both become "patientid"."""
    half_width = unicodedata.normalize("NFKC", name)
    return re.sub(r"[\s_\-.\ufeff\u200b]", "", half_width).casefold()


def metadata_role(name: str) -> str | None:
    """Return the role, such as "patient_id", for which `name` is a usual name. Return None for text fields."""
    return _METADATA_ROLE_BY_NAME.get(canonical_name(name))


@lru_cache(maxsize=4096)
def is_clinical_section(name: str) -> bool:
    return _CLINICAL_SECTION.fullmatch(canonical_name(name)) is not None


@lru_cache(maxsize=4096)
def phi_field_type(name: str) -> str | None:
    """Return the PHI type of a field that holds nothing but PHI, such as "CONTACT" for 联系电话, or else None."""
    simplified = canonical_name(fold(name))
    for phi_type, pattern in _PHI_FIELDS.items():
        if pattern.fullmatch(simplified):
            return phi_type
    return None


def is_person_field(name: str) -> bool:
    """Return whether a field is named for a person, as 主治医师 (attending physician) is."""
    return _PERSON_FIELD.fullmatch(canonical_name(fold(name))) is not None


@lru_cache(maxsize=4096)
def likely_phi_field_type(name: str) -> str | None:
    """Return the PHI type that a field of this name usually holds, such as "PERSON" for 经办人 (handled by)."""
    for coded_type, pattern in _CODED_PHI_FIELDS.items():
        if pattern.fullmatch(canonical_name(name)):
            return coded_type
    # One column may hold several things, as 姓名/性别/年龄 and 患者信息（姓名、住院号） do.
    if "姓名" in re.split(r"[\s/(),、]", fold(name)):
        return "PERSON"
    # .NET writes the spaces in an XML tag as _x0020_.
    bare_name = _bare_name(re.sub(r"_x([\da-fA-F]{4})_", lambda escape: chr(int(escape[1], 16)), name))
    # A name may be in two languages, as 姓名 Name is, or have a suffix such as _x.
    chinese_part = re.match(r"[^\x00-\x7f]{2,}(?=[a-z/ ]+$)", bare_name)
    phi_type = _type_of_bare_name(bare_name)
    if not phi_type and chinese_part and not bare_name.endswith("id"):
        return _type_of_bare_name(chinese_part[0])
    return phi_type


def _type_of_bare_name(bare_name: str) -> str | None:
    if phi_type := phi_field_type(bare_name):
        # "E-mail address" ends like a place.
        return "CONTACT" if _LIKELY_PHI_FIELDS["CONTACT"].fullmatch(bare_name) else phi_type
    if is_person_field(bare_name):
        return "PERSON"
    return next((phi_type for phi_type, pattern in _LIKELY_PHI_FIELDS.items() if pattern.fullmatch(bare_name)), None)


@lru_cache(maxsize=4096)
def is_date_field(name: str) -> bool:
    return _DATE_FIELD.fullmatch(_bare_name(name)) is not None


@lru_cache(maxsize=4096)
def is_code_field(name: str) -> bool:
    return _CODE_FIELD.fullmatch(_bare_name(name)) is not None


@lru_cache(maxsize=4096)
def mentions_person(name: str) -> bool:
    return len(name) <= _MAX_FIELD_NAME_LENGTH and _MENTIONS_PERSON.fullmatch(_bare_name(name)) is not None


def is_known_field(name: str) -> bool:
    """Return whether `name` is a usual name of any field, with PHI or without."""
    if not name or len(name) > _MAX_FIELD_NAME_LENGTH or re.search(r"[，。；]|[:：].|\d{3}", name):
        return False
    is_other = _OTHER_FIELDS.fullmatch(_bare_name(name)) or (is_date_field(name) and not re.search(r"\d", name))
    return bool(is_other or metadata_role(name) or likely_phi_field_type(name))


def _bare_name(name: str) -> str:
    return _NAME_SUFFIX.sub("", canonical_name(fold(name)).replace("'", ""))
