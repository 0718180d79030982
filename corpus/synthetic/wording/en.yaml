# Templates for notes, letters and questions in English. zh.yaml explains the lists.
colons: ":_ :_ :_ : _"
separators: "__ \\n \\n ,_ _|_ ;_"
Who: |
  {Pt}
  {Pt}
  {Name}
  {Mr.|Mrs.|Ms.|Mr|Miss} {{PtSur}|{Pt}|{PERSON:{@1}.}}
Dr: |
  {Dr.|Dr.|Dr|Doctor|Prof.} {{Sur}|{Name}}
  {Name}{, MD|, M.D.|, RN|, NP|, PA-C|, DO}
Years: |
  {Age}{-year-old|-year-old|-year-old| year old| y/o|yo| y.o.|-yr-old}
Site: |
  {Hosp}
  {Hosp}
  {Hosp}
  {Hosp}{ in |, }{Place}
  {Hosp}{ in |, }{Place}
  {{the |our |a }{LOCATION:{city}} {clinic|hospital|medical center}|{Place}}
  {the |our |}{Hosp}
  {our|the} {LOCATION:{city}} {office|branch|facility|campus|ER}
On: |
  {on {Date}|on {Full}|on {Full}|in {Vague}|on {Time}|since {Date}|{Date}}
Ref: |
  {id_label}{: | |: | #|#| is | no. }{No}
  {MRN|MRN|MR#|ID}{: | | #}{No}
  {SSN|Social Security number|SS#}{: | | is }{Card}
  {phone|tel|contact|cell|fax|phone number|callback}{: | }{Tel}
  {DOB|born|date of birth}{: | }{Full}
  {email|e-mail}{: | }{Mail}
  {ZIP|zip code|ZIP code}{: | }{LOCATION:{#5}}
id_label: |
  {MRN|medical record number|Medical Record No.|patient ID|record|chart|account|Acct|case|encounter|hospital number|NHS number|EMR ID}
  {insurance ID|policy number|member ID|health plan number|Medicare ID|Medicaid number|plan ID|insurance|license number|serial number|accession|specimen|claim|reference}
sex: male female man woman gentleman lady patient M F
kin: wife husband son daughter mother father sister brother partner niece nephew grandson caregiver friend neighbor
disease: |
  {hypertension|type 2 diabetes|COPD|asthma|atrial fibrillation|heart failure|CKD stage {2-5}|rheumatoid arthritis|migraine|depression|epilepsy|pneumonia|sepsis|gout}
  {breast cancer|NSCLC|prostate cancer|melanoma|multiple sclerosis|ulcerative colitis|hepatitis C|HIV|COVID-19|osteoporosis|stroke|CAD|GERD|MS|SLE|T2DM|HFrEF|DVT|AML}
  {Parkinson's disease|Alzheimer's disease|Crohn's disease|Graves' disease|Hodgkin lymphoma|Addison's disease|Cushing syndrome|Huntington's disease|Bell's palsy|Wilson disease}
  {Guillain-Barré syndrome|Marfan syndrome|Down syndrome|Lyme disease|Kawasaki disease|Barrett's esophagus|Sjögren's syndrome|Hashimoto's thyroiditis|Lou Gehrig's disease|West Nile virus|Rocky Mountain spotted fever|Ehlers-Danlos syndrome|Stevens-Johnson syndrome|St. Vitus dance}
symptom: |
  {chest pain|shortness of breath|fever|fatigue|headache|dizziness|abdominal pain|cough|palpitations|back pain|nausea|weight loss|joint swelling|a rash|syncope}
drug: metformin lisinopril warfarin atorvastatin Lasix Eliquis insulin prednisone Humira Keytruda Tylenol amoxicillin Lipitor methotrexate Ozempic sertraline Coumadin Allegra Zoloft
procedure: |
  {CABG|a colonoscopy|knee replacement|appendectomy|an MRI|a CT scan|PCI|chemotherapy|dialysis|a Whipple procedure|Nissen fundoplication|a Pap smear|Mohs surgery|Holter monitoring}
score: |
  {Glasgow Coma Scale|Wells score|Framingham risk score|Gleason score|Apgar score|CHA2DS2-VASc score|MELD score|Child-Pugh class|Braden score|Ranson criteria|Montreal Cognitive Assessment|Ottawa rules|Duke criteria|NYHA class}
eponym: |
  {{surname}|{world_surname}}{ syndrome|'s disease| disease| sign| test| criteria| classification| procedure| score| fracture| maneuver| index| scale| catheter| formula}
seen: |
  {seen|treated|evaluated|diagnosed|admitted|examined|followed|operated on|last seen|hospitalized|managed|reviewed|assessed}
asking: |
  {What is|What's|What are} the {recommended|best|first-line|latest|current} {treatment|management|guidelines|options|dose of {drug}|follow-up|prognosis} for
  {Please advise on|Any evidence on|Looking for guidance on|Need recommendations on|Can you suggest} {{drug}|therapy|screening|next steps|side effects of {drug}} {for|in}
  {Is {drug} safe for|Should we start {drug} in|How should I manage|Dosing of {drug} for|Risks of {procedure} in|Referral for|Summarize the care of}
field: |
  {Name|Patient|Patient Name|Pt|RE|PATIENT}{c}{Pt}
  {Pt}{s}{Age}{M|F| M| F}{s}{No}
  {Age|AGE}{c}{Age}{s}{Sex|Gender}{c}{M|F|Male|Female}
  {id_label}{c}{No}
  {Ref}
  {DOB|Date of Birth|Admit Date|Discharge Date|Date of Service|Date|DOS|Collected}{c}{Stamp}
  {Address|Home|Residence}{c}{Addr}
  {Attending|PCP|Referring physician|Surgeon|Provider|Author|cc}{c}{{Dr}|{Name}}
  {Occupation{c}{Job}|Employer{c}{Firm}}
  {Emergency contact|Next of kin}{c}{Name} ({kin}) {Tel}
  {Facility{c}|}{Hosp}{{s}{Addr}|}
signature: |
  {Electronically signed by|Signed:|Dictated by|Sincerely,|Reviewed by|} {{Dr}|{Name}}{ {Stamp}| on {Stamp}|}
  {Name}{/{Name}|, pager {CONTACT:{#5}}|}
sentence: |
  {Who} is a {Years} {sex} {with {disease}|who presents with {symptom}|from {Place}|referred by {Dr}}.
  {Years} {sex}{, {Pt},| named {Pt}| ({Pt})|} with {disease}, {seen} {at {Site}|by {Dr}|by {Dr} at {Site}} {On}{ ({Ref})|}.
  {asking} a {Years} {sex}{, {Who},| like {Who},| named {Pt}|} with {disease}, {who was |previously |}{seen} {at {Site}|by {Dr} at {Site}} {On}{ ({Ref})|, {Ref}||}?
  {asking} {Who}, {a {Years} {sex}|age {Age}|{Age}}, {{Ref}, |}{seen} {at|in} {Site} {On}?
  {asking} {patient |pt |}{Pt} {({Ref}) |}{with {disease}|on {drug}}, {living in|from|residing at|who lives in} {{Place}|{Addr}}{, {seen} {On}|}?
  {Who} {was {seen}|had {procedure}|underwent {procedure}|started {drug}|presented with {symptom}} {at {Site}|} {On}.
  {He|She|The patient|Pt} was {transferred from|discharged from|referred to|admitted to|taken to|sent to} {Site} {On}{ for {symptom}| under {Dr}|}.
  {Who}'s {last visit|{procedure}|lab work|follow-up|appointment} {was|is scheduled|took place} {On}{ at {Site}| with {Dr}|}.
  {{PtGiven}|{Who}} {reports|denies|complains of|has had} {symptom} {since {Date}|since {Vague}|for {2-9} days}.
  {He|She} {lives|resides|grew up|was born} in {Place} {with {his|her} {kin}{, {Name}|}|and moved to {Place} in {Vague}|near {Spot}}.
  {He|She} {lives at|was found at|will be discharged to|can be visited at} {{Addr}|{Addr}|{Spot}}{.|, ZIP {LOCATION:{#5}}.}
  {He|She} {works as a|is a|is a retired|used to be a} {Job}{ at {Firm}| in {Place}| for {Firm}|}.
  {He|She} {attends|teaches at|studies at} {School}{ in {Place}|}.
  {His|Her} {kin}{, {Name},| {PERSON:{any_given}}| ({Name})} {can be reached at {Tel}|is the health care proxy|was updated {On}|is a {Job}|brought the patient in}.
  {His|Her} {kin} {died|was diagnosed with {disease}|had {procedure}} {at age {Age}|at {Age}|in {Vague}|aged {Age}}.
  {Discussed with|Seen by|Follow up with|Per|Thanks to|Case reviewed with} {Dr}{ at {Site}| from {Hosp}| of cardiology|}{ {On}|}.
  {Call|Contact|Fax results to|Please phone|Reach the office at} {Tel}{ or email {Mail}| ext. {CONTACT:{#3-4}}|}{ with questions|}.
  {Send the report to|Email|Results were sent to} {Mail}{ or see {CONTACT:{url}}|}.
  {Logged in from|Portal access at|IP address|See} {CONTACT:{url}} {On}.
  {His|Her|The patient's|Their} {id_label} is {No}{ and {Ref}|}.
  {Records under|Labs filed under|Registered with|Covered under|Identified by} {Ref}{; {Ref}|}.
  {Admitted|Hospitalized|On {drug}} {from {Date} to {Date}|{Date} - {Date}|between {Date} and {Date}}{ at {Hosp}|}.
  {CT|MRI|Echo|Biopsy|HbA1c|Labs} {from|dated|on|of} {Date}{ ({Hosp})| (accession {Test})|} {showed {disease}|was normal|improved since {Date}}.
  {At|Around} {Clock}, {{PtGiven}|the patient|nurse {Name}} {reported {symptom}|called {Dr}}.
  {Recently traveled to|Returned from|Vacationed in|Relocated from} {Place} {On}.
  {Dear {Dr},|Hi {PERSON:{any_given}},} {thank you for seeing|I saw|regarding} {Who}{ ({Ref})|} {On}.
clinical: |
  {Weight|Height|Birth weight|Output|Blood loss|Lesion size} {2-3900} {kg|g|cm|mm|mL|lbs}, {{2-14}/{15-40} nodes positive|MMSE {10-30}/30|vision 20/{20-200}|EF {20-65}%|stage T{1-4}N{0-2}M0}.
  {asking} {disease} {with a {score} of {1-12}|and {eponym}|per the {2018-2025} guidelines|using the {score}|in {Asian|Black|Latino|pregnant|Medicare} patients}?
  {Findings suggest|Rule out|Plan for|Positive for|Compare with|Consider} {eponym}{ and {eponym}|, {score} {1-9}|}.
  {asking} {a|an adult|an elderly} {sex} with {disease}{ and {disease}| on {drug}| and a {score} of {1-12}|}?
  {asking} {patients|adults over {40-75}|children under {2-12}|African American patients|Hispanic women|veterans|smokers} with {disease}{, according to the {ADA|AHA/ACC|NCCN|WHO|CDC|NICE|USPSTF|GOLD|American Heart Association} guidelines|}?
  {asking} {disease} {after {procedure}|diagnosed {2-9} years ago|in light of the {SPRINT|ACCORD|EMPA-REG|PARADIGM-HF|KEYNOTE-189|Framingham} {trial|study}|last year}?
  {BP|Blood pressure} {90-180}/{50-110}, HR {50-130}, {T {97.0-103.0} F|SpO2 {88-100}%|RR {12-28}}, {pain {1-10}/10|strength {3-5}/5|BMI {18.0-42.0}}.
  {WBC {2.0-19.0}|Hgb {6.0-16.0}|HbA1c {5.0-12.0}%|Creatinine {0.5-6.0}|INR {1.0-4.5}}, {platelets {50-450},000|BNP {#3-4}|LDL {60-220} mg/dL|CD4 {50-900}|eGFR {10-90}|CA 19-9 {#2-3}}.
  {Continue|Start|Stop|Increase|May hold} {drug} {5-1000} mg {daily|BID|q{4|6|8}h PRN|at bedtime}{ for {5-14} days|}.
  {History of|PMH:|Assessment:|Impression:|No evidence of|Family history of} {disease}{, {disease}| and {disease}|, s/p {procedure}}.
  {Murphy's sign|Babinski sign|Romberg test|Homans sign|Phalen test|McMurray test} {is negative|was positive}; {{score} {1-15}|Foley catheter in place|Swan-Ganz removed|Jackson-Pratt drain intact}.
  {The patient|He|She} {was seen in the emergency department|came to clinic|went to an outside hospital|will see Cardiology|was admitted to the ICU} {{2-9} days ago|today|last week|in {2-6} weeks|this morning}{ with {symptom}|}.
