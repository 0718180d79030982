# Templates for whole notes from the US and the UK: letters, ward and community notes, messages, forms and dictation.
# They replace the lists of en.yaml.
colons: ":_ :_ :_ :_ : _ _ _-_ :__"
separators: "__ ___ \\n \\n \\n ,_ _|_ _ ;_"
kin: >-
  wife husband son daughter mother father sister brother partner niece nephew grandson granddaughter mum mom dad dtr aunt uncle cousin friend neighbour girlfriend boyfriend fiance
  carer stepdad roommate son-in-law ex-wife grandma guardian landlord
Kin: Wife Husband Son Daughter Mother Father Sister Brother Partner Mum Mom Dad Dtr Niece Friend Neighbor Carer Grandson NOK
credential: MD MD M.D. DO RN RN NP PA-C APRN LPN CNA CNM CRNA DPT PT OT RD RRT LCSW PharmD PhD DDS MBBS FRCS MRCP RMN ST{1-7} FY{1-2} SHO SpR CNS HCA EMT-P PGY-{1-5} MA
staff_role: |
  {nurse|RN|charge nurse|staff nurse|midwife|physio|OT|dietitian|pharmacist|social worker|SW|case manager|CM|interpreter|chaplain|health visitor|district nurse|DN|key worker|care coordinator|tech|RT|paramedic|sitter|resident|intern|reg|attending|officer|secretary}
team: cardiology ortho renal micro pharmacy radiology PT surgery neuro psych GI ID anaesthetics oncology dermatology haem lab dispatch admissions billing urology ENT
Who: |
  {Pt}
  {Full_name}
  {PtGiven}
  {First}
  {Mr.|Mrs.|Ms.|Mr|Mrs|Ms|Miss} {{PtSur}|{Sur}|{Sur}|{Full_name}}
  {Mr.|Mrs.|Ms.|Mr|Mrs|Ms|Miss} {{PtSur}|{Sur}|{Sur}|{PERSON:{@1}}}
Dr: |
  {Dr.|Dr.|Dr|Dr|dr|Prof|Mr|Miss} {Sur}
  {Dr.|Dr} {{Sur}|{Full_name}|{PERSON:{@1}{.|} {any_surname}}}
  {Sur}{| {credential}| ({team})}
  {Full_name}{, | }{credential}
Colleague: |
  {First}
  {First} {from|in} {team}
  {staff_role} {{First}|{First}|{Full_name}|{Sur}}
  {{First}|{Full_name}} ({{staff_role}|{team}})
  {First}{ | |, }{credential}
  {Dr}
  {Dr}
Relative: |
  {kin} {First}
  {kin} {First}
  {kin}{, | }{Full_name}
  {kin} ({{First}|{Full_name}})
  {First} ({kin})
Years: |
  {Age}{-year-old|-year-old| year old| y/o|yo| yo| y.o.| yr old|y| yrs}
Aged: |
  {Years} {man|woman|male|female|M|F|gentleman|lady}
  {Age}{M|F| M| F|yoM|yoF}
  {{AGE:{1-17}}{-year-old| yo| y/o| year old} {boy|girl}|{AGE:{2-23}}{-month-old| month old| mo|-week-old| day old} {infant|boy|girl}}
Site: "{Hosp} {Hosp} {Hosp} {Hosp} {Hosp} {Hosp} {Hosp} {HOSPITAL:{town}}"
Then: |
  on {Day}
  on {Day}
  {Day}
  in {Period}
  in {Period}
  {on {Moment}|since {Day}|since {Period}|last {DATE:{{weekday}|{month_name}}}|around {Period}|over {DATE:{holiday}}|on the {DATE:{ordinal}}}
Soon: |
  {on |on ||for |by |next |this }{DATE:{any_weekday}}
  {on |on ||for |by |before |after }{Day}
  {on |for |}{Moment}
  {in {DATE:{month_name}}|after {DATE:{holiday}}|at {At}|tomorrow at {At}}
id_label: |
  {MRN|MRN|MR#|Chart|Chart #|Acct|Account #|Patient ID|ID|Encounter|CSN|FIN|Case|Unit No|Hospital No|Hosp No.|NHS No|NHS number|NHS|CHI|Our ref|Ref|URN|PAS}
  {Member ID|Policy|Medicare|Medicaid ID|Claim #|Auth #|Group|Accession|Specimen|Lab no|Rx #|Order|Incident|Run #|CAD|Study ID|Subject|NPI|DEA|GMC|License|Badge|Serial|SN|Inmate #|last 4}
Reach: |
  {Tel}
  {Tel}
  {on|at|tel|cell|mob|ph|c:|home|#} {Tel}
  {bleep|pager|pgr|ext|ext.|extension|page|Vocera} {Bleep}
  {x{Bleep}|p{Bleep}|{Mail}|{Tel} ext {Bleep}}
field: |
  {Name|Patient|Patient Name|Pt|Re|RE|Client|Resident|Child|Member|Mother|Baby of|Caller}{c}{{Name}|{Name}|{Pt}|{Who}}
  {Name}{s}{{Num}|{id_label} {Num}|DOB {Born}|{Born}|{Aged}}{{s}{Num}|{s}{Day}|}
  {Re:|RE:|Pt:|Patient:} {{Who}|{Name}}, {DOB|dob|d.o.b.|born} {Born}{, {Addr}|, {id_label} {Num}|}
  {Surname{c}{Sur}{s}{Forename|First name}|Last{c}{Sur}{s}First|Preferred name|Known as|Goes by}{c}{{First}|{Nick}}
  {Age|Age/Sex}{c}{Age}{|/M|/F| yrs|{s}Sex{c}{M|F}}
  {id_label}{c}{Num}
  {id_label}{c}{Num}{s}{{Room|Bed|Ward}{c}{1-40}|{id_label}{c}{Num}|DOS{c}{Day}}
  {DOB|D.O.B.|Date of birth|Birthdate}{c}{Born}
  {Date|DOS|Admitted|Discharged|Clinic date|Typed|Dictated|Collected|Received|Reported|Sent|Visit|Seen|LMP|EDD|Onset|Next appt|Surgery date|Time|Arrived|Printed}{c}{{Day}|{Full}|{Moment}|{Moment}}
  {Address|Addr|Home|Lives|Location|Scene|Pickup|Discharge address|Place of birth}{c}{{Addr}|{Addr}|{Place}}
  {Attending|PCP|GP|Consultant|Referred by|Surgeon|Assistant|Anesthesia|Provider|Author|cc|Ordering|Read by|From|To|Midwife|Therapist|Present|Scrub}{c}{{Dr}|{Name}|{Sur}}{|, {Hosp}|; {Sur}|/{Sur}}
  {{Occupation|Job|Work|Occ}{c}{Job}|{Employer|Employed by}{c}{Firm}|School{c}{School}}
  {Emergency contact|NOK|Next of kin|Contact|POA|HCP|Guardian|Spouse|Partner|Father}{c}{{Full_name}|{First}}{ ({kin})|, {kin},|} {{Tel}|{Tel}|}
  {Phone|Tel|Mobile|Cell|Fax|Callback|Home|Ph}{c}{Tel}
  {Email|From|To|E-mail}{c}{{Mail}|{Full_name} <{Mail}>}
  {Hosp}{\n{Addr}|{s}Tel {Tel}|\nDepartment of {Medicine|Surgery|Radiology}| - {Discharge Summary|Progress Note|Emergency Department|Outpatients}|}
  {Facility|Site|Practice|Pharmacy|Transferred from|Destination|Sending facility}{c}{Hosp}
  {Moment}{s}{Nursing|Progress note|Ward round|WR {Dr}|Telephone encounter|Home visit|Triage|Night SHO|Addendum|PT eval}
  {Allergies{c}{{drug}|NKDA}|Sex{c}{Male|Female}|Language{c}{English|Spanish|Bengali}|Insurance{c}{Medicare|self-pay|Cigna}|Service{c}{team}|Subject{c}{results|refill|referral}|CC{c}{symptom}|Race{c}{White|Black|Asian}}
  {Dear|Hi|Hello|Morning} {{Dr}|{First}|{Who}|{First}|Colleague|Doctor|team},
signature: |
  {Electronically signed by|Signed|Signed by:|Dictated by|Entered by|Authored by|Verified by|Cosigned:|Recorded by|Reported by|/s/|Completed by} {Name}{, {credential}| {credential}|}{ {Moment}| on {Moment}|, {Day}|}
  {Yours sincerely,|Sincerely,|Kind regards,|Best wishes|Regards,|Thanks,|Many thanks|Cheers,|thx}{\n| }{{Dr}|{Full_name}|{First}|{First}}{\n{Consultant Physician|Specialty Registrar|Practice Nurse|Clinical Psychologist}|\n{Hosp}| {Reach}|}
  {-|-- |- |/||}{{Name}|{Name}|{Sur}|{Initials}|{First}}{, | }{credential}{ {Reach}| {At}||}
  {-|--|/|}{Initials}{|/{Initials}| {At}| {Day}}
  {cc|CC|Copy to}: {Dr}{, {Hosp}|; {Who}|, {Addr}}
sentence: "{history} {history} {social} {ward} {ward} {message}"
history: |
  {Who} is a {Aged} {with {disease}|who presents with {symptom}|referred by {Dr}|from {Place}|known to {Dr}}.
  {{Aged}|{Years} {Job}|{Years} {retired|former|right-handed|self-employed} {Job}} {with|w/|h/o|here for|p/w|c/o|presenting with|seen for|BIBA with} {{symptom}|{disease}}{ since {Day}| x {2-9} days|}.
  {Thank you for referring|I reviewed|I had the pleasure of seeing|Thanks for seeing|I saw|Please see|We met} {{Who}|this {Years} {Job}|{Who}, {Age},|{Who}, aged {Age},} {in clinic|today|at {Site}|with {his|her} {Relative}}{ {Then}|}.
  {{Who}|He|She|Pt} {was admitted to|was seen at|presented to|went to|was taken to|attended|was discharged from|was transferred from|is followed at|had {procedure} at|was flown to} {Site}{ ED| A&E| ICU|||} {{Then}|with {symptom}|under {Dr}|for {disease}}.
  {{procedure}|s/p {procedure}|{disease} dx|{disease} diagnosed|Last {procedure}|MI|CVA|Quit smoking|Sober since|Widowed|Flu shot|Tetanus} {{Period}|{Period}|in {Period}|({Period})|{Day}|({Period}, {Site})|at {Site}|{Period} by {Dr}|{Period} in {Place}}{, {procedure} {Period}|}.
  {Symptoms|Pain|The rash|Cough|Bleeding|It} {began|started|came on|got worse|settled|recurred} {Then}{ while {in|visiting} {Place}| at about {At}| at work| after a trip to {Place}|}.
  {CT|MRI|Echo|Biopsy|Bloods|Labs|CXR|EKG|Culture|Smear|US} {{Day}|from {Day}|on {Day}|dated {Day}|({Day})|at {Site} {Then}} {showed {disease}|was normal|unchanged from {Period}|{lab}|reviewed with {Dr}}.
  {lab} {on {Day}|({Day})|in {Period}}, {was|down from|up from|prev} {1-99} {on {Day}|({Day})|in {Period}}.
  {drug} {started|stopped|last given|due|increased|held|runs out|last dose} {{Then}|{Soon}|{Day}}{ by {Dr}| per {Colleague}|}.
  {Admitted|Inpatient|Off work|On {drug}|In hospital|Away} {from {Day} to {Day}|{Day}-{Day}|{Day} - {Day}|until {Day}|through {Day}|{DATE:{year}}-{DATE:{year}}}{ at {Site}|}.
  {Mother|Father|Sister|Brother|Aunt|MGM|Dad|Mum} {died|had {disease}|d. MI|dx {disease}|had a stroke} {at {Age}|at age {Age}|aged {Age}|in {Period}|age {Age}|({Age})}{; {kin} {Age}, well|}.
  {He|She} {is|turns|will be|is now|was only|just turned} {{Age}|{Age}|{Said_age}}{ {Then}| next month| years old| and still drives|}.
  {This is|this is a note on|Next patient is|Dictating on|Letter regarding|Patient is} {{Full_name}|mister {Sur}|missus {Sur}|miss {Full_name}}{ a {Said_age} year old {{Job}|man|woman}| date of birth {DATE:{spoken_day}}| record number {ID:{spoken_digits}}| who is {Said_age}} {seen|admitted|operated on} {on |on the |}{DATE:{spoken_day}}{ at {Site}| by doctor {Sur}|}.
  {This is doctor|Dictated by doctor|Copy to doctor|Please send this to doctor|Discussed with doctor} {{Sur}|{Full_name}}{ at {Site}| in {Place}| call back on {CONTACT:{spoken_digits}}|}{ end of dictation| next line| thank you|}.
  {Baby {boy|girl} {Sur}|{First}}, {born|delivered|b.} {{Day}|{Moment}} {at {Site} |}{at {34-41} weeks|by C-section|to {Full_name}, {Age}}.
social: |
  {{Who}|He|She|Pt|} {works as a|is a|is a retired|used to be a|worked {5-40} years as a|trained as a|has gone back to work as a|lost {his|her} job as a|is off sick from {his|her} job as a} {Job}{ at {Firm}| in {Place}| for {Firm}| with {Firm}||}.
  {Retired|Former|Ex-|SH:|Social:|Occupation:|Works as|Part-time|Self-employed|Married,|Non-smoker,} {Job}{, lives with {Relative}|, {Firm}|, lives in {Place}|, {narrative}|}.
  {He|She|Pt|{PtGiven}|{Kin}} {works at|works for|is employed by|was laid off from|retired from|does nights at|got hurt on the job at|started at} {Firm}{ {Then}| as a {Job}| in {Place}|}.
  {Lives|He lives|She lives|Resides|Staying|Now living|Grew up|Born|Homeless, sleeping rough} {in|in|near|outside} {Place}{ with {Relative}| with {his|her} {Relative}| alone|, moved from {Place} in {Period}|}.
  {Lives at|Home is|Discharged to|New address|Found at|Moving to|Please visit at|Deliver to|Called to|Responded to} {Addr}{, key with {Relative}| {Soon}|}.
  {Fell|Collapsed|Found down|Assaulted|MVC|Hit by a car|Picked up|Slipped|Injured} {at|outside|near|on|in} {{Spot}|{Spot}|{LOCATION:{{street}|{british_street}}}|{Firm}}{ at {At}| {Then}|}.
  {Recently back from|Travelled to|Flying to|On holiday in|Came from|Emigrated from|Deployed to|Stationed in|Spends winters in|Visiting from|Originally from|Drove from} {Place}{ {Then}| and {Place}| for {DATE:{holiday}}|}.
  {{First}|He|She} {attends|is in year {1-11} at|is in {4-12}th grade at|plays soccer for|is a {PROFESSION:{student|freshman|junior|senior|grad student}} at|studies at|teaches at} {School}{, teacher {Mrs|Mr|Ms} {Sur}|}.
  {Kin} {First}{, {Age},| ({Age})|, a {Job},|||} {is the main carer|does the cooking|lives in {Place}|died {Then}|has POA|drives|is struggling|will stay over|noticed {symptom}|manages the pills}.
  {Two|Three} {children|kids|sons|daughters}, {First}{ ({AGE:{1-40}})|, {AGE:{1-40}},|} and {First}{ ({AGE:{1-40}})|, {AGE:{1-40}}|}.
  {Accompanied by|Here with|Attended with|Brought in by|History from|Came with|Supported by} {{his|her} |}{Relative}{ and {Relative}|, who is a {Job}|}.
  {Prefers to be called|Goes by|Known as|Answers to|Likes to be called|Gives name as} {"{Nick}"|{Nick}|'{First}'}.
  {Resident at|Lives at|Placed at|Respite at|Bed offered by|Accepted at|Referral sent to|Dialysis MWF at|Services through|Registered with|Script sent to} {Hosp}{ since {Period}| in {Place}|, {Colleague} aware| {Soon}|}.
ward: |
  {At}{ |: | - }{{jotting}|pt {c/o {symptom}|to CT|found on floor|asleep}|{drug} given}{, {Dr} {aware|notified|paged|informed|at bedside}|}.
  {{drug} given|Bloods sent|Extubated|Arrived|Catheter out|Last ate|Last seen well|ROSC|Time of death|Delivered|Knife to skin|On scene|Left unit|Obs done|Dressing changed|Vomited} {at |at |@ |@||~}{At}{ by {Colleague}|, next due {At}|, {jotting}|}.
  {d/w|D/W|Discussed with|Spoke to|Spoke with|Seen by|S/B|Reviewed with|Report given to|Handed over to|Paged|Called|Per|Checked with|Escalated to|Signed out to|Staffed with|Witnessed by} {Colleague}{ at {At}| at {Site}| {Reach}||}{, {order}| who agrees|, no new orders|}.
  {Colleague} {aware|notified|to see|will review|happy with plan|to follow up|advised {drug}|covering|assisted|placed the line|is off until {Day}|says ok to go|to arrange {procedure}}{ {Soon}|}.
  {Relative} {at bedside|updated|visited|phoned|called at {At}|in to visit|will pick up {Soon}|informed|present|asking about results|wants a call {Reach}}.
  {{PtGiven}|{First}|{Who}|{Nick}} {slept well|settled overnight|was bright in mood|declined a wash|walked to the day room|seen at home|ate half of lunch|became agitated|is keen to go home|says {he|she} feels low|engaged well|not in|reports {symptom}|tolerated the session}{, {jotting}|}.
  {Bed|Rm|bed|Room|Bay} {1-40}{ |: | - }{{Sur}|{Name}|{Who}|{Initials}}{ |, }{{Aged} |{Age} |}{{disease}|{symptom}|POD{1-6} {procedure}}{, {order}|, home {Day}|}.
  {Plan|For|Booked for|Listed for|NPO for|Scheduled for|Aim} {{procedure}|discharge|theatre|MDT|TWOC|family meeting} {Soon}{ with {Dr}| at {Site}| ({Sur})|}.
  {Follow up|f/u|RTC|Review|OPA|Next visit|Sutures out|Recheck INR|Back to work|Next dose} {with {Dr} |at {Site} ||}{Soon}.
  {{First} and {First}|{Dr} and {Dr}|{Sur}/{Sur}|{Colleague} and I} {attended|scrubbed|turned the patient|checked the dose|visited {Then}|on call|did the transfer}.
  {Joint visit|Home visit|Ward round|MDT|Meeting|Session|Assessment} {with|led by|by|w/} {Colleague}{ and {Colleague}| {Then}|}.
  {ID checked|Wristband|Specimen labelled|Consent signed by|Two identifiers|Wrong chart, belongs to}{:|} {Name}{, | }{{Born}|{Num}|{id_label} {Num}}.
  {{device}|Pacemaker|Pump|Implant|Unit of blood|Monitor} {serial|SN|S/N|serial no.|#|ID} {Num}{, {implanted|checked|issued} {Then}|}.
  {Vehicle|Car|Police took the|Driver of car with} {reg|plate|registration|license plate} {ID:{plate}}{, {Officer|PC|Deputy|Sgt} {Sur} {attending|badge {ID:{#4}}}|}.
message: |
  {{Full_name}|{Who}|{Relative}|{Colleague}|{First} at {Hosp}} {called|rang|phoned|left a message|emailed|is asking|LVM} {re|about|for|regarding} {{drug}|results|a sick note|{Who}|{his|her} appointment {Soon}}{, call back {Reach}|, cb {Tel}|}.
  {Call|Ring|Please phone|Contact|Fax results to|Try|Text|LMOM|Left voicemail|No answer|Reach me} {{Colleague} |{Relative} |||}{Reach}{ {Soon}| with questions| to rebook||}.
  {Tried|Called|Texted|Letter sent|Chased|Emailed|DNA|No show|Cancelled} {Day}{ and {Day}|, again {Day}| at {At}|}{, no answer|, rebooked {Soon}|, spoke to {Relative}|}.
  {Hi|Hello|Hey|Dear|Thanks} {{First}|{First}|{Dr}}, {can you|could you|please|pls} {see|review|book|ring|check on|sort a script for} {{Who}|{Who} ({id_label} {Num})|{Initials} in bed {1-30}}{ {Soon}|}{?|.}{ Thanks, {First}| {First}| {Initials}|}
  {Hi, this is|It's|My name is|This is} {{Full_name}|{First}}{, {First}'s {kin}| from {Hosp}|}, {my number is {Tel}|I'm {Age} and have {symptom}|I'm in {Place} until {Day}|I saw {Dr} {Then}|I work as a {Job}}.
  {Your appointment|Your {procedure}|The next clinic|Pre-op assessment} {is|is booked|has been moved to|will be} {{Moment}|on {Moment}|on {Day}}{ at {Hosp}| with {Dr}|}{. Please quote {Num}|}.
  {Send|Email|Forward|Upload} {the report|photos|the form|records} to {{Mail}|{Mail}|{CONTACT:{url}}|{Dr} at {Hosp}|{Addr}}.
  {Prior auth|Claim|Referral|Case|Police report|Sample|Ticket|Order|Trial ID|{id_label}} {#|no. |number |ref ||}{Num} {approved|submitted|sent|received|is on file|closed}{ {Then}| by {Colleague}|}.
  {{Who}'s|{First}'s|{Dr}'s} {{kin}|results|office|secretary|letter|notes|clinic|{procedure}} {rang|came back|will follow|went to {Site}|moved to {Day}|not available}.
  {SSN|SS#|Social security}{ |: }{Card}{, DOB {Born}|}.
clinical: |
  {jotting}.
  {jotting}. {jotting}.
  {jotting}, {jotting}.
  {{lab}, {lab}, {lab}.|{jotting}; {jotting}|{jotting}.}
