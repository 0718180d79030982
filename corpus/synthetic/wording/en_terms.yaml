# Clinical English without PHI. Much of it looks like PHI: brands, devices, eponyms, places in the names of things, ratios.
drug: >-
  metformin lisinopril warfarin atorvastatin insulin prednisone amoxicillin methotrexate sertraline ramipril bisoprolol apixaban furosemide omeprazole gabapentin co-codamol paracetamol
  flucloxacillin salbutamol amlodipine levothyroxine oxycodone morphine heparin vanc ceftriaxone doxycycline clozapine olanzapine lithium tamsulosin ondansetron lorazepam
  Lasix Eliquis Humira Keytruda Tylenol Lipitor Ozempic Coumadin Allegra Zoloft Xarelto Plavix Norco Percocet Dilaudid Zofran Ativan Haldol Seroquel Abilify Lyrica Flomax Lantus Humalog Jardiance
  Januvia Entresto Coreg Norvasc Synthroid Protonix Zosyn Rocephin Bactrim Augmentin Cipro Flagyl Keflex Levophed Precedex Lovenox Ventolin Spiriva Symbicort Advair Trelegy Dupixent Stelara
  Remicade Herceptin Taxol Suboxone Adderall Wellbutrin Lexapro Prozac Depakote Lamictal Aricept Sinemet Mirena Yasmin Camila Nexplanon Oramorph Tazocin Clexane Fortisip Movicol Calpol Gaviscon Senna
disease: |
  {hypertension|type 2 diabetes|COPD|asthma|atrial fibrillation|heart failure|CKD {2-5}|rheumatoid arthritis|migraine|depression|epilepsy|pneumonia|sepsis|gout|cellulitis|dementia|anaemia}
  {breast cancer|NSCLC|prostate cancer|melanoma|multiple sclerosis|ulcerative colitis|hepatitis C|HIV|COVID-19|osteoporosis|stroke|CAD|GERD|MS|SLE|T2DM|HFrEF|DVT|AML|psoriasis|schizophrenia}
  {HTN|DM2|AF|CHF|NSTEMI|STEMI|UTI|AKI|PE|TIA|OSA|ESRD on HD|DKA|SBO|GI bleed|CAP|EtOH withdrawal|OA knee|#NOF|LRTI|IHD|PVD|BPH|PTSD|ADHD|IBS|PCOS|GDM|RSV|C diff|MRSA}
  {eponymous_disease}
eponymous_disease: |
  {Parkinson's|Alzheimer's|Crohn's|Graves'|Addison's|Huntington's|Paget's|Meniere's|Still's|Wilson's|Behcet's|Peyronie's|Dupuytren's|Raynaud's|Hashimoto's|Barrett's|Sjogren's|Cushing's}{| disease}
  {Hodgkin lymphoma|Bell's palsy|Guillain-Barre|Marfan syndrome|Down syndrome|Turner syndrome|Lynch syndrome|Lyme disease|Kawasaki disease|Ehlers-Danlos|Stevens-Johnson|Wolff-Parkinson-White|Charcot foot|Lewy body dementia}
  {Colles fracture|Jones fracture|Baker's cyst|Morton's neuroma|Bartholin cyst|Kaposi sarcoma|Burkitt lymphoma|Ewing sarcoma|Wernicke's|Mallory-Weiss tear|Zenker's|Meckel's|Horner's|Todd's paresis|Osgood-Schlatter|Hill-Sachs lesion}
  {Rocky Mountain spotted fever|Zika|Ebola|Norwalk virus|St. Louis encephalitis|Middle East respiratory syndrome|Legionnaires'|Valley fever|Lassa fever|Coxsackie|factor V Leiden|Philadelphia chromosome|familial Mediterranean fever|Spanish flu}
symptom: |
  {chest pain|shortness of breath|fever|fatigue|headache|dizziness|abdominal pain|cough|palpitations|back pain|nausea|weight loss|joint swelling|a rash|syncope|low mood|confusion|a fall}
  {SOB|CP|N/V|abd pain|LBP|dysuria|haematuria|PR bleeding|leg swelling|poor sleep|blurred vision|sore throat|ear ache|knee pain|wheeze|a breast lump|numb feet|night sweats|D&V|hoarseness}
procedure: |
  {CABG|colonoscopy|knee replacement|appendectomy|MRI|CT|PCI|chemotherapy|dialysis|Whipple|Nissen fundoplication|Pap smear|Mohs surgery|Holter|Hartmann's|Roux-en-Y|Ivor Lewis|TURP}
  {lap chole|TKR|THA|ORIF|EGD|OGD|ERCP|TAVR|cath|echo|C-section|hysterectomy|cataract surgery|hernia repair|mastectomy|stent|ablation|pacemaker|biopsy|tonsillectomy|LEEP|radiotherapy|DEXA|PET}
sign: >-
  Murphy's Babinski Romberg Homans McMurray Lachman Spurling Finkelstein Thompson Trendelenburg Kernig Brudzinski Rovsing Dix-Hallpike Epley Weber Rinne Allen Hoffman Speed's Yergason Apley
  Patrick Ober Thomas Schober Ortolani Barlow Moro Chvostek Cullen Battle's Nikolsky Valsalva Adson Froment Watson FABER Simmonds Buerger's
scale: |
  {Glasgow|GCS|Wells|Gleason|Apgar|MELD|Child-Pugh|Braden|Morse|Waterlow|Barthel|Rankin|Karnofsky|ECOG|NYHA|Mallampati|ASA|Bishop|Tanner|Breslow|Clark|Bristol|Epworth|Beck|Hamilton|Berg|Tinetti}
  {PHQ-9|GAD-7|MoCA|MMSE|CIWA|COWS|NEWS|NIHSS|CURB-65|HAS-BLED|CHA2DS2-VASc|BI-RADS|Edinburgh|Rockwood|Fitzpatrick|Los Angeles grade|Boston prep|Forrest|Hinchey|Salter-Harris|Garden|Bosniak|Ann Arbor|Killip|Duke|Ottawa|Columbia|Vanderbilt|Framingham}
device: |
  {Foley|Hickman|Groshong|Dobhoff|Penrose|Jackson-Pratt|Blake|Yankauer|Swan-Ganz|Hoyer|Zimmer|Miller|Macintosh|Shiley|Ryles|Venturi|Hudson|Bair Hugger|Aspen|Miami J|Philadelphia|Thomas|Unna|Kerlix|Mepilex|Allevyn|Aquacel|Tegaderm|Coban} {catheter|line|drain|tube|frame|lift|blade|mask|collar|splint|dressing|}
  {Medtronic|Boston Scientific|Abbott|St. Jude|Edwards|Stryker|Smith & Nephew|DePuy|Cook|Bard|Arthrex|Ethicon|Biotronik|Dexcom|Omnipod|Alaris|Baxter|ResMed|Philips|Siemens|GE|Pentax|Zeiss|Alcon|Sysmex|Beckman}{ {Azure|Sapien|Xience|Triathlon|Attune|Libre|AirSense|Revolution|Architect|Evolut|Synergy}|}{ {@1-2}{#1-4}| {2-9}00|}
  {{2-6}-0 {Vicryl|Monocryl|Prolene|nylon|PDS}|{8-24} Fr {Foley|sheath|pigtail}|{14-25}G {Tuohy|Whitacre|Quincke|cannula}|{Kocher|Allis|Kelly|Babcock|DeBakey|Metzenbaum|Mayo|Veress|Hasson|Bovie|Richardson|Deaver} {clamp|scissors|needle|retractor|forceps}}
lab: |
  {Na|K|Cl|CO2|BUN|Cr|Glu|Ca|Mg|Hb|Hgb|WBC|WCC|Plt|CRP|ESR|ALT|ALP|Bili|INR|TSH|PSA|A1c|LDL|eGFR|Lactate|Trop|pH|Alb} {{1-150}|{0.5-14.9}}
  {CK|BNP|LDH|ferritin|lipase|D-dimer|hCG|B12|CD4|viral load|amylase|UOP|birth weight} {{1900-2030}|{#3-5}}
  {{ANA|titer|titre|VDRL|ASO} 1:{2|4|16|32|40|80|160|320|640}|H/H {7-15}/{21-45}|I/O {#4}/{#3-4}|CA {19-9|125|27-29} {5-900}|PT/INR {10-30}/{1.0-3.5}|FEV1/FVC {40-85}|T&S {A|O|B} {pos|neg}}
  {BRCA1|BRCA2|EGFR|KRAS|BRAF|JAK2|CFTR|HFE|MTHFR|TP53|MLH1} {c.{#3-4}{G>A|C>T|del|dupC}|{@1}{#2-3}{@1}|exon {2-21} del|rs{#6-7}|wild type}
  {Coombs|Gram stain|Ziehl-Neelsen|Congo red|Western blot|Monospot|Mantoux|Kleihauer|Howell-Jolly bodies|Reed-Sternberg cells|Auer rods|anti-Smith|anti-Jo-1|Kell|Duffy|von Willebrand|E. coli|Klebsiella|Candida} {neg|pos|negative|seen|pending|not seen}
vitals: |
  {BP |bp ||}{90-190}/{50-110}{, | }{HR|P|pulse} {45-140}{, | }{{sats|SpO2|O2} {85-100}%{| RA| on {1-6}L}|T {36.0-39.9}|temp {97.0-103.0}|RR {10-30}|BM {3.0-22.0}}
  {pain {0-10}/10|power {3-5}/5|{1-4}/6 murmur|VA {6/{6|9|12|18|60}|20/{20|25|40|200}}|{0-5}/{6-24} nodes|reflexes 2+|A&Ox{1-4}|G{1-5}P{0-4}|{24-41}+{0-6}|{24-41}/40|{1-9}/{50|80|100}/-{1-3}|wt {45-130} kg|{5-6}'{0-11}"|L{3-4}/{4-5}|C5-6}
  {scale}{ | score |: }{0-15}{|/{15|21|27|30|56}}
order: |
  {Continue|Start|Stop|Increase|Hold|cont|Wean|Restart|Gave|Given|Rx|Refilled|Switch to|Trial of|On|d/c} {drug}{ {5-500} mg| {1-40}mg| {5|10|20}/{160|325|12.5}| {0.5-2.5}|}{ daily| BID| bd| tds| q{4|6|8}h PRN| nocte| IV| qHS|}{ for {3-14} days| x {5-10}d| for {1-2}/52| for {3-7}/7|}
  {Review|RTC|f/u|Recheck|Repeat bloods|See again|Follow up|Rescan} {in {2-8} weeks|{2-6}/52|in {3|6}/12|{1-6} mo|prn|next week|tomorrow|in the morning|annually|if worse}
  {Refer to|Await|Consult|Appreciate|Discussed with|Seen by|Chase|Handed over to|Per} {Cardiology|Ortho|PT/OT|Palliative Care|Social Work|ID|Renal|the Crisis Team|Tissue Viability|SALT|Gen Surg|Pharmacy|the GP|the day team|Radiology|Medicine|Case Management|CAMHS|Neuro|the registrar|the charge nurse}
  {Admit to|Transfer to|Moved to|Back from|Now in|Bed on} {ICU|MICU|HDU|PACU|CCU|AMU|A&E|the ED|Resus|L&D|theatre|OR {1-12}|Ward {1-30}|bay {1-6}|room {100-899}|bed {1-30}|{2-9} {West|East|North|South}|step-down|SNF|rehab|an outside hospital|a care home}
finding: |
  {sign}{| sign| test} {negative|positive|neg|+|equivocal}{, {sign} {negative|positive}| and {sign} {negative|absent}| bilaterally|}
  {device} {in situ|in place|removed|changed|placed|used|applied|flushed|interrogated|draining well|at bedside}
  {Lungs clear|Chest clear|Abd soft, NT|Heart RRR|HS I+II+0|No focal deficit|Wound clean and dry|Calves soft|PERRLA|NAD|Alert and oriented|Neck supple|Mild pitting oedema|TMs normal|Gait steady|Skin intact|No SI/HI|Mood euthymic}
  {No acute abnormality|Stable {2-12} mm nodule|Kerley B lines|Fluid in the pouch of Douglas|Circle of Willis patent|Schmorl's nodes|Cobb angle {10-45}|Sphincter of Oddi normal|Morison's pouch dry|Achilles intact|Heberden's nodes|Q waves in V1-V3|Mobitz II|Doppler normal|EF {20-65}% by Simpson's|Bruce protocol {4-12} min}
  {Prepped and draped|Placed in {Trendelenburg|Lloyd-Davies|Sims|Fowler's} position|{Pfannenstiel|Kocher|Lanz|McBurney} incision|Seldinger technique|Time out done|Counts correct|EBL {10-900}|Calot's triangle dissected|Ligament of Treitz identified|Tolerated well|{Ringer's|Hartmann's|Marcaine|Betadine} used}
narrative: |
  {He|She|Pt|Patient|pt} {slept well|is eating and drinking|remains afebrile|denies {symptom}|c/o {symptom}|feels much better|declined analgesia|mobilised with a frame|is independent with ADLs|voided|refused meds|was tearful|has had {symptom} for {2-9} {days|weeks|months|years}}{ overnight| today| this morning| since yesterday|}
  {His|Her} {kin} {is at the bedside|was updated|will collect|helps with shopping|is worried|agrees with the plan|has {disease}|will call back|visits daily|may stay}
  {Will|May|Hope to|Plan to|Need to|Ok to} {discharge|mark the site|bill insurance|chase results|page on call|reassess|bridge|grant leave|pat dry|repeat {procedure}|go home}{ tomorrow| later| if stable| after rounds|}
  {Smokes {5-40}/day|Ex-smoker, {10-60} pack years|Drinks {2-40} units a week|Lives alone|Lives in a bungalow|Retired|Unemployed|No recent travel|Speaks {Spanish|Polish|Urdu|Mandarin|Arabic}|{Hispanic|White British|African American|Asian|Catholic|Jehovah's Witness}|Has {Medicare|Medicaid|Blue Cross|Aetna}|Full code|DNACPR in place|NKDA}
  {Risks and benefits discussed|Safety-netting advice given|Call 911 if worse|Ring 111 or 999 if worse|Leaflet given|Consent obtained|All questions answered|Thank you for this referral|Please do not hesitate to contact us|Kind regards|Call light in reach|Dictated but not read|Page {1-2} of {2-4}|CPT 99{#3}|ICD-10 {@1}{10-99}.{0-9}}
  {Screening|Vaccination|{drug}|{procedure}} is {advised|offered|recommended|not licensed} {for|to|in} {adults over {40-75}|women aged {25-50} to {60-74}|children under {2-16}|{profession}s and {profession}s|healthcare workers|travellers to the tropics|those aged {50-75} and above}{, per {NICE|CDC|WHO|USPSTF|ACOG|the {2015-2025} guideline}|}
  {eponymous_disease} {is unlikely|was considered|runs in the family|is common in {profession}s|usually starts after {40-65}|should be excluded|is stable}
  {Mediterranean diet|DASH diet|Kegel exercises|Epsom salts|St John's wort|Tai Chi|Pilates|Meals on Wheels|Alcoholics Anonymous|Weight Watchers|Ensure|Brandt-Daroff exercises|Buddy taping|A Dosette box} {advised|discussed|{2-3} times a week|may help|started}
  {PMH|Hx|Dx|Imp|A/P|Problems|Background|Assessment}{:| -|} {disease}, {disease}{, {disease}|, s/p {procedure}|}
jotting: "{order} {order} {finding} {finding} {narrative} {narrative} {narrative} {vitals} {lab} {lab}"
