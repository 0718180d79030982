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
    "患者id 病人id 患者编号 病人编号 患者号 病案号 病历号 病歷號 病歷號碼 住院号 住院號",
    "visit_id": "visitid encounterid admissionid hadmid 就诊id 就诊号 就诊流水号 住院流水号 就診號",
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

# Weaker signs of a PHI type. They only choose the replacement for a field that the user has asked to hide.
_PHI_TYPE_ENDINGS = {
    "DATE": ("日期", "时间", "date", "time"),
    "AGE": ("年龄", "age"),
    "PROFESSION": ("职业", "occupation"),
}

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


def phi_type_by_ending(name: str) -> str | None:
    """Guess a field's PHI type from the end of its name, such as "DATE" for 入院时间 (admission time)."""
    simplified = canonical_name(fold(name))
    for phi_type, endings in _PHI_TYPE_ENDINGS.items():
        if simplified.endswith(endings):
            return phi_type
    return None
