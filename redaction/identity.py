"""Fields whose name says that they identify someone."""

import re
from functools import lru_cache

from corpus.folding import fold
from corpus.readers.fields import canonical, metadata_role

_NAMES = {
    "PERSON": ".*(?:姓名|联系人|医师|医生|护士|签名|记录者|记录人)|患者|病人|doctor|physician|author|family|given"
    "|(?:patient|pt|doctor|physician|provider|staff|author|contact|first|middle|last|full|family|given|sur)?name",
    "ID": ".*(?:身[份分]证.*|证件号码?|医保号|卡号|门诊号|住院号|病案号|病历号码?)"
    "|ssn|mrn|idcard.*|nationalid|idnumber",
    "CONTACT": ".*(?:电话|手机号?|邮箱|联系方式|phone|phonenumber|email)|tel|fax|mobile",
    "LOCATION": ".*(?:住址|地址|籍贯|出生地|工作单位|address|addressline)"
    "|addr|zip|zipcode|postalcode|city|county|employer",
    "HOSPITAL": "医院名称|hospitalname",
    "DATE": "出生日期|出生年月|生日|birthdate|dateofbirth|dob|birthday",
}
_PATTERNS = {kind: re.compile(names) for kind, names in _NAMES.items()}


@lru_cache(maxsize=4096)
def identity_type(field: str) -> str | None:
    if metadata_role(field) in ("patient_id", "visit_id"):
        return "ID"
    name = canonical(fold(field))
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.fullmatch(name)), None)
