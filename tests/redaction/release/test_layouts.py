"""Forms, logs and other layouts in which only a value's place or label shows that it is PHI."""

import re

import pytest

import bingli


def test_a_question_is_not_taken_for_a_label_and_its_value(redact):
    table = "title,text\n治肝病的医院?,哪家医院能治好乙肝？\n"
    assert redact("a.csv", table) == table


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.csv", "项目,内容\n姓名,{0}\n主诉,{0}头痛\n"),
        ("a.csv", "姓名,{0},性别,女\n住址,,主诉,{0}头痛\n"),
        ("a.csv", "mrn,姓名,text\n,{0},头痛\n制表人：,{0},\n"),
        ("a.csv", "科室,text,姓名\n内科,头痛\n三天,{0}\n"),
        ("a.txt", "姓名    性别\n{0}    女\n{0}头痛"),
        ("a.html", "<table><tr><td>性别<td>姓名<tr><td>女<td>{0}</table>{0}头痛"),
        ("a.html", "<span id=patientName>{0}</span>{0}头痛"),
        ("a.html", "<table><tr><th>姓名<th>编号<th>内容<tr><td rowspan=2>{0}<td>1<td>头痛<tr><td>2<td>{0}好转</table>"),
        ("a.json", '{{"text": "{0}头痛", "family": [{{"name": "{0}"}}], "drugs": [{{"name": "黄连"}}]}}'),
        ("a.json", '{{"text": "{0}头痛", "items": [{{"value": "{0}", "label": "姓名"}}]}}'),
        ("a.json", '{{"columns": ["姓名", "text"], "data": [["{0}", "头痛"]]}}'),
        ("a.json", '{{"姓名": {{"0": "{0}"}}, "主诉": {{"0": "{0}头痛"}}}}'),
        ("a.xml", "<r><text>患者<姓名>{0}</姓名>头痛，{0}好转</text></r>"),
        ("a.xml", "<r><p><k>姓名</k><v>{0}</v></p><text>头痛</text></r>"),
        (
            "a.xml",
            "<ClinicalDocument><section><entry><observation><code displayName='联系人姓名'/><value>{0}</value>"
            "</observation><manufacturedMaterial><name>黄连素</name></manufacturedMaterial></entry></section>"
            "</ClinicalDocument>",
        ),
        ("a.txt", "姓    名：____{0}____  性别：女"),
        ("a.txt", "【家属姓名】\n\n{0}（女儿）"),
        ("a.txt", "Patient(patientName={0}, dept_name=心内科)"),
        ("a.txt", "received MSH|^~\\&|||||||ORU^R01\nNK1|1|{0}\n"),
        ("a.csv", "患者,,联系人,\n姓名,性别,姓名,关系\n{0},女,{0},配偶\n合计,1,,\n\n药品,剂量\n阿司匹林,100mg\n"),
        ("a.csv", "姓名,{0},{0}\n年龄,,\n主诉,头痛,发热\n住址,不详,不详\n"),
        ("a.csv", "姓名 Name,DEPT_NAME,text\n{0},心内科,转入心内科\n"),
        (
            "a.html",
            "<table><tr><td rowspan=2>姓名<td colspan=2>状态<tr><td>关系<td>单位</table>"
            "<table><tr><td>{0}<td>a<td>b</table>",
        ),
        ("a.html", "<div data-patient-name='{0}'>头痛</div>"),
        ("a.json", '{{"00100010": {{"vr": "PN", "Value": [{{"Alphabetic": "{0}"}}]}}}}'),
        ("a.xml", "<r><item code='DE02.01.039.00' value='{0}'/><PID.5><XPN.1><FN.1>{0}</FN.1></XPN.1></PID.5></r>"),
        ("a.txt", "- **姓名**：{0}"),
        ("a.txt", "INSERT INTO a (dept, patient_name) VALUES ('内科', '{0}');"),
        ("a.html", "<div><span>联系人</span><span>{0}</span></div>"),
        ("a.json", '{{"text": "<table><tr><th>姓名</th><th>性别</th></tr><tr><td>{0}</td><td>女</td></tr></table>"}}'),
        ("a.json", '{{"columns": [{{"name": "性别"}}, {{"name": "姓名"}}], "values": ["女", "{0}"]}}'),
        ("a.json", '{{"column": "patient_name", "time": 1, "new": "{0}", "dx": [{{"name": "高血压"}}]}}'),
        ("a.xml", "<r><h><c>性别</c><c>姓名</c></h><d><v>女</v><v>{0}</v></d></r>"),
        ("a.xml", "<r><m><item name='性别'/><item name='姓名'/></m><row><v>女</v><v>{0}</v></row></r>"),
        ("a.html", "<label for=s>患者姓名</label><select id=s><option>请选择<option>{0}</select>"),
        ("a.html", "<script>var patientName = '{0}', dept = '心内科';</script>"),
        ("a.txt", "<== Columns: BRXM, KSMC\n<==     Row: {0}, 心内科\n"),
        ("a.csv", "姓名,text\n科室：心内科,\n{0},头痛\n"),
        (
            "a.xml",
            "<Table><Row><Cell>科室</Cell><Cell>姓名</Cell><Cell>主诉</Cell></Row>"
            "<Row><Cell ss:Index='2'>{0}</Cell><Cell>头痛</Cell></Row></Table>",
        ),
        (
            "a.html",
            "<table><tr><th rowspan=2>诊断<th colspan=2>患者信息<tr><th>姓名<th>性别"
            "<tr><td>高血压<td>{0}<td>女</table>",
        ),
        ("a.csv", "姓名,附件\n{0},\n,{0}的化验单\n"),
        ("a.csv", "姓名,附件\n{0},\n,12床{0}\n"),
        ("a.csv", "姓名,,诊断\n母亲,新生儿,\n,{0},黄疸\n"),
        ("a.html", "<table><tr><th colspan=2>姓名<th>诊断<tr><td>不详<td>{0}<td>黄疸</table>"),
        ("a.csv", "您的姓名 [填空题],诊断\n{0},胃炎\n"),
        ("a.txt", "患者姓名（正楷）：____{0}____"),
        ("a.txt", "(0010,0010) PN [{0}]  # 10, 1 PatientName"),
        ("a.csv", "3、孩子叫什么名字？,诊断\n{0},胃炎\n"),
        ("a.txt", "床号  备注    姓名      诊断\n01            {0}      胃炎\n"),
        ("a.json", '{{"widgets": [{{"props": {{"label": "姓名"}}, "value": "{0}"}}], "text": "头痛"}}'),
        ("a.json", '{{"columns": [{{"name": "姓名", "type": "VARCHAR2"}}], "rows": [["{0}"]]}}'),
        ("a.xml", "<d><e type='Input'><Name>姓名</Name><Hint>请输入</Hint><InnerValue>{0}</InnerValue></e></d>"),
        ("a.csv", "序号,修改字段,修改前,修改后\n1,姓名,不详,{0}\n"),
        ("a.txt", "MSH|^~\\&|||||||ORU^R01\rNTE|1||姓名：\\H\\{0}\\N\\\r"),
        ("a.xml", "<r><Patient_x0020_Name>{0}</Patient_x0020_Name><text>头痛</text></r>"),
        ("a.txt", "[('姓名', '{0}'), ('科室', '内科')]"),
        ("a.xml", "<d><e><InnerValue>{0}</InnerValue><BackgroundText>姓名</BackgroundText></e></d>"),
        ("a.txt", "联系人/关系：{0}/夫"),
        ("a.html", "<div>联系人</div><div>{0}</div><ul><li>头痛</ul>"),
        ("a.csv", "科室,姓名,文件\n内科,{0},a.txt\n"),
        ("a.txt", "MSH|^~\\&|||||||ORU^R01\rNK1|1|{0}\rOBX|1|TX|a||{0}陪同\r"),
    ],
)
def test_a_name_is_known_by_its_place(redact, name, layout):
    # It has a rare given name and is too short to be searched for everywhere, so only the layout can show what it is.
    assert redact(name, layout.format("邬翀")) == layout.format("[PERSON]")


@pytest.mark.parametrize(
    ("table", "gone"),
    [
        ("姓名,王芳\n住院号,4,7,0,0,1,2\n", "7,0,0"),
        ("姓名,王芳\n出生日期,1978,年,3,月,12,日\n", "1978"),
        ("姓名,出生日期,,\n,年,月,日\n王芳,1978,3,12\n", "1978"),
        ("first_name,last_name,text\nEbele,Obi,a\nTom,Adeyo,with Ebele Obi\n", "Obi"),
        ("项目,内容\n姓名,高建国\n主诉,头痛\n", "高建国"),
        ("姓名,王芳,李梅\n年龄,93,94\n", "94"),
        ("姓名,text\n王小芳之子,a\n,王小芳产后\n", "王小芳"),
        ('备注,text\n"13,900,004,711",头痛\n', "004"),
        ("备注,text\n1.3900004711E+10,头痛\n", "3900004711"),
        ("patient_name,file,text\nEbele Okafor,OKAFOR_EBELE.pdf,a\n", "OKAFOR"),
    ],
)
def test_a_value_in_an_unusual_form_is_hidden(redact, table, gone):
    assert gone not in redact("a.csv", table)


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.txt", "今日查房名单如下\n{0}\n陈皮\n徐长卿\n高血压\n"),
        ("a.html", "<script>show('{0}', '白术')</script>"),
        ("a.csv", "附件,text\n{0}出院小结,常规检查\n"),
        ("a.xml", "<r><who>{0}</who><what>白术</what></r>"),
    ],
)
def test_a_usual_name_that_stands_alone_is_hidden(redact, name, layout):
    assert redact(name, layout.format("刘建军")) == layout.format("[PERSON]")


@pytest.mark.parametrize("name", ["阿依古丽", "扎西顿珠", "巴特尔"])
def test_a_name_without_a_surname_is_known_by_its_label(redact, name):
    page = "<table><tr><td>家属<td>药品<tr><td>{0}<td>阿莫西林</table>"
    assert redact("a.html", page.format(name)) == page.format("[PERSON]")
    assert redact("a.txt", f"联系人：{name}，服用拉米夫定") == "联系人：[PERSON]，服用拉米夫定"


def test_an_hl7_report_is_read_across_its_segments(redact):
    message = "MSH|^~\\&|||||||ORU^R01\rPID|||{}\r"
    message += "OBX|1|TX|a||胸闷。联系人姓名：\rOBX|2|TX|a||{}，请拨{}\rOBX|3|TX|a||{}。咳嗽\r"
    masked = redact("a.hl7", message.format("p1", "邬翀", "139000", "04711"))
    assert masked == message.format("NEW", "[PERSON]", "[CONTACT]", "")


@pytest.mark.parametrize("line_break", ["<CR>", "\\r", "#015", "_x000D_", " ", ""])
def test_an_hl7_message_on_one_line_is_read_by_its_segments(redact, line_break):
    message = line_break.join(["MSH|^~\\&|RAPID||||||ORU^R01||P|2.4", "PID|1||{}||{}||{}", "OBX|1|TX|a||咳嗽"])
    assert redact("a.txt", message.format("p1", "邬^翀", "19820714")) == message.format("NEW", "[PERSON]", "")


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.csv", "元素名称,元素类型,元素值\n姓名,文本,{0}\n主诉,文本,咳嗽\n"),
        ("a.csv", "患者信息（姓名、性别）,主诉\n{0},咳嗽\n"),
        ("a.html", "<table><tr><td>联系人<td>{0}<tr><td>主诉<td>咳嗽</table>"),
    ],
)
def test_a_row_with_a_name_is_no_header(redact, name, layout):
    assert redact(name, layout.format("阿依古丽")) == layout.format("[PERSON]")


def test_a_name_is_hidden_in_pinyin(redact, tmp_path):
    table = "姓名,姓名拼音,text\n曾小芳,{0},Dear {1}. {2} called.\n何力,,he lies down\n"
    masked = redact("a.csv", table.format("ZXF", "ZENG Xiao-fang", "Xiaofang Zeng"))
    assert masked == table.format(*["[PERSON]"] * 3).replace("曾小芳", "[PERSON]").replace("何力", "[PERSON]")

    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "LiNa_出院.txt").write_text("姓名：李娜")
    (released,) = bingli.redact([tmp_path / "notes"], tmp_path / "released").iterdir()
    assert re.fullmatch(r"P[\da-f]{20}_出院.txt", released.name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "住 院 号：730491 胃炎"),
        ("a.txt", "住院号……730491 胃炎"),
        ("a.txt", "(0010,0020) Patient ID   LO: '730491' 胃炎"),
        ("a.json", '{"result": [{"words": "住院号："}, {"words": "730491"}, {"words": "胃炎"}]}'),
        ("a.json", '{"columns": [{"field": "c1", "title": "住院号"}], "rows": [{"c1": "730491", "c2": "胃炎"}]}'),
        ("a.xml", "<x><s:Type name='c1' rs:name='住院号'/><data><z:row c2='胃炎，今日复诊' c1='730491'/></data></x>"),
        ("a.xml", "<r><Attribute tag='00100020'><Value n='1'>730491</Value></Attribute><t>胃炎</t></r>"),
        ("a.xml", "<d><e><ID>f2</ID><Name>住院号</Name><Hint>胃炎</Hint><InnerValue>730491</InnerValue></e></d>"),
        ("a.json", '{"widgets": [{"props": {"label": "住院号"}, "value": "730491"}], "text": "胃炎"}'),
        ("a.xml", "<r><e><text>住院号：</text></e><e><innerValue>730491</innerValue></e><text>胃炎</text></r>"),
        (
            "a.json",
            '{"resourceType": "Observation", "status": "final", "code": {"text": "住院号"}, "valueInteger": 730491, '
            '"note": [{"text": "胃炎"}]}',
        ),
    ],
)
def test_a_number_is_known_by_its_label(redact, name, content):
    masked = redact(name, content)
    assert "730491" not in masked and "胃炎" in masked
