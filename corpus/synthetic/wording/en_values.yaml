# More PHI values for English notes: names from many languages, British and Irish places, employers, jobs and short dates.
short_given: >-
  Abe Al Alf Andy Barb Bea Becky Bernie Bert Beth Betty Bev Billy Bobby Bud Cal Cath Charlie Chuck Cindy Dan Dave Deb Dee Dick Doll Don Dot Doug Ed Eddie Elsie Fran Frank Fred Gail
  Gene Ginny Hank Hattie Jack Jan Jen Jill Jo Josh Joy Kat Kay Ken Kit Larry Les Lil Liz Lou Mags Mandy Matt Meg Mick Mo Nan Nat Ned Nick Norm Ollie Pam Penny Pete Phil Ray Reg Rob
  Ron Roz Sal Sandy Sid Stan Steph Stu Ted Terry Tess Tim Trish Val Vi Vic Vince Wes Zach
# Names that are also everyday words.
wordy_given: April August Autumn Blessing Brandy Chance Charity Chase Crystal Daisy Dawn Destiny Earl Gift Ginger Heather Holly Honey Hunter Iris Ivy Jade Lily Mercy Miles Patience Pearl Prince Robin Ruby Sky Summer Sunny Victor Violet
wordy_surname: Back Ball Banks Best Bishop Blood Brown Burns Butler Church Cook Cross Day Early Fields Fox Frost Good Green Hand Head Hart House King Knight Lamb Lane Little Love Low March Moody Nurse Pain Price Rice Sharp Short Snow Stone Strong Swift Ward Weeks West Winter Wise Wood
asian_given: Xiaoming Jing Yan Hui Jian Ling Seo-yeon Hyun Jae Akira Haruka Kenji Minh Linh Huong Anh Bao Mai Somchai Tenzin Farid Leila Yusuf Zainab Khalid Maryam Amir Noor Reza Samira Tariq Dmitri Oksana Svetlana Ayaan Tesfaye Selam
asian_surname: Chen Liu Huang Wu Zhou Chan Wong Cheung Lam Ng Choi Jung Kang Yoon Suzuki Nakamura Yamamoto Le Vo Hoang Dang Xiong Vang Reyes Hussain Rahman Begum Al-Sayed El-Amin Abdullah Farouk Hosseini Petrov Shevchenko Bekele Mohamud Yazzie Begay Papadopoulos
any_given: "{given} {given} {given} {world_given} {foreign_given} {foreign_given} {foreign_given} {short_given} {{wordy_given}|{asian_given}} {{short_given}|{asian_given}}"
any_surname: |
  {surname}
  {surname}
  {surname}
  {foreign_surname}
  {foreign_surname}
  {foreign_surname}
  {foreign_surname}
  {{world_surname}|{asian_surname}}
  {{wordy_surname}|{asian_surname}}
  {{surname}-{foreign_surname}|{O'|Mc|Mac|De |Van |Van der |de la |St. }{surname}|{foreign_surname} {foreign_surname}}
written_name: |
  {any_given} {any_surname}
  {any_given} {any_surname}
  {any_given} {any_surname}
  {any_given} {any_surname}
  {any_given} {{@1}{.|}|{any_given}} {any_surname}
  {any_surname}{, |, |,}{any_given}{|| {@1}}
  {@1}{. |.| }{any_surname}
  {{any_given} {@1}{.|}|{any_surname} {@1}|{any_given} {any_surname} {Jr.|III|Sr}}
initials: "{@2} {@2} {@3} {@1}.{@1}. {@1}.{@1}.{@1}. {jm|kb|slt|rdw|ap|mck|tjh|lw}"
nickname: Buddy Red Junior Sonny Butch Bubba Skip Nana Pops Missy Chip Ace Lefty Doc Peanut Smokey Birdie Mac Slim Bear JJ TJ Dolly Midge

british_town: |
  {Barnsley|Bolton|Bradford|Brighton|Bristol|Burnley|Cardiff|Carlisle|Chester|Coventry|Croydon|Derby|Doncaster|Dundee|Exeter|Gateshead|Grimsby|Halifax|Harrogate|Hull|Ipswich}
  {Leicester|Lewisham|Lincoln|Liverpool|Luton|Margate|Newcastle|Norwich|Nottingham|Oldham|Paisley|Plymouth|Preston|Reading|Rochdale|Salford|Sheffield|Slough|Stockport|Swansea|Swindon}
  {Taunton|Truro|Wakefield|Walsall|Wigan|Wrexham|York|Aberdeen|Inverness|Belfast|Derry|Cork|Galway|Limerick|Hackney|Brixton|Peckham|Ealing|Camden|Tooting|Bath|Blackpool|Skegness|Whitby}
  {Milton Keynes|Stoke-on-Trent|King's Lynn|St Albans|Weston-super-Mare|Bury St Edmunds|Merthyr Tydfil|Isle of Wight|Tunbridge Wells|East Kilbride|Leamington Spa|Great Yarmouth}
  {place_stem}{ton|ham|ley|ford|bury|wick|worth|by|thorpe|bridge|field|combe|stead|mouth|well}
  {Upper |Lower |Little |Great |Long |East |Market |Old |}{place_stem}{ton|ham|ley|ford|bury|wick|den|hurst}{|| Green| Cross| Heath|-on-Sea}
place_stem: Ash Brad Kirk Wal Hol Ched Thorn Wood Stan Mar Bram Chil Har Kings Ald Bex Cran Dun Elm Fern Hat Lang Mel Nor Pen Rad Sal Tad Wen Whit Bur Col Hem Oak Wick
british_county: Kent Essex Devon Cornwall Norfolk Suffolk Surrey Dorset Cumbria Yorkshire Lancashire Somerset Fife Powys Wales Scotland Ireland Shropshire Cheshire Donegal
american_town: |
  {Akron|Amarillo|Asheville|Bakersfield|Bangor|Baton Rouge|Billings|Biloxi|Boulder|Cedar Rapids|Chattanooga|Cheyenne|Dayton|Des Moines|Duluth|El Centro|Erie|Eugene|Fargo|Flagstaff|Flint}
  {Gary|Grand Rapids|Green Bay|Harlem|Knoxville|Lansing|Laredo|Little Rock|Lubbock|Macon|Mobile|Modesto|Newark|Ogden|Paducah|Peoria|Pueblo|Reno|Roanoke|Savannah|Scranton|Sioux Falls}
  {Tacoma|Toledo|Topeka|Trenton|Utica|Waco|Wichita|Worcester|Yakima|Yonkers|Yuma|Cape Cod|Long Island|Staten Island|Lake Tahoe|Myrtle Beach|Key West|Fort Bragg|Camp Lejeune|Yellowstone}
far_place: |
  {Spain|Portugal|Poland|Romania|Turkey|Greece|Pakistan|Bangladesh|Nepal|Thailand|Cambodia|Korea|Somalia|Ethiopia|Eritrea|Ghana|Uganda|Egypt|Syria|Iraq|Afghanistan|Ukraine|Jamaica|Cuba|Honduras|El Salvador|Peru|Puerto Rico|Australia}
  {Lagos|Accra|Lahore|Karachi|Dhaka|Delhi|Goa|Manila|Bangkok|Bali|Seoul|Dubai|Istanbul|Krakow|Tenerife|Malaga|Benidorm|Cancun|Oaxaca|Tijuana|Lima|Kingston|Kabul|Fallujah|Okinawa|Paris|Cape Town}
town: "{city} {american_town} {american_town} {british_town} {british_town} {british_town}"
region: |
  {town}
  {town}
  {town}
  {town}
  {{city}|{american_town}}{, | }{{state_code}|{state}}
  {{state}|{british_county}|{surname} County|{british_town}, {british_county}}
  {far_place}
british_street: |
  {{nature}|{surname}|{place_stem}{ton|ley|field}|Church|Station|Victoria|Albert|Mill|Queen's|Manor|Chapel|School} {Road|Road|Rd|Street|Close|Crescent|Gardens|Terrace|Grove|Lane|Avenue|Way|Place|Mews|Walk|Row|Drive|View|Rise}
post_code: |
  {@1-2}{1-29} {1-9}{@2}
address: |
  {1-9999} {|||N |S |E |W. }{street}
  {1-9999} {|||N. |SW |East }{street}{, Apt {1-30}{@1}| #{1-40}|, Unit {1-30}|, Lot {1-60}||}, {{city}|{american_town}}{, {state_code} {#5}| {state_code} {#5}|, {state_code}|}
  {1-199}{||a} {british_street}
  {Flat {1-30}{|b}, ||}{1-199} {british_street}, {british_town}{, | }{post_code}
  {1-199} {british_street}{, |\n}{british_town}{|, {british_county}|\n{post_code}}
  {Flat {1-40}, {surname} {House|Court}|{nature} {Farm|Lodge|House|Barn|Bungalow}|The Old {Rectory|Forge|Mill|Dairy}}, {{british_street}, |}{british_town}{| {post_code}}
  {{street}|{british_street}|{post_code}|P.O. Box {#3-4}, {city}|{1-999} County Road {1-99}|Route {1-99}, {american_town}}
landmark: |
  {{nature}|{surname}|{town}} {Park|Mall|Beach|Lake|Station|Airport|Leisure Centre|Library|Golf Club|Trailer Park|Motel|Apartments|Estate|Market|Stadium|County Jail|Baptist Church|Shelter|Mission}
  {Walmart|Target|Costco|Tesco|Asda|Aldi|McDonald's|Home Depot|Wetherspoons|Safeway|Dollar General|Starbucks|Shell station|Planet Fitness}{ on {street}| in {town}|}
  {I-{5-95}{| northbound| near exit {1-200}}|the M{1-62}|A{1-99} near {british_town}|Hwy {1-99}|{street} and {{nature}|{surname}}|{4-19}th and {nature}|HMP {british_town}|the {Red Lion|King's Arms|White Hart|Crown}}
employer: |
  {{surname}|{nature}{|field|stone}|{town}} {Industries|Logistics|Construction|Foods|Motors|Steel|Bank|Farms|& Sons|Roofing|Plastics|Dairy|Colliery|Paper Mill|Trucking|Haulage|Brewery|Shipyard|Electric}{|| Inc.| LLC| Ltd}
  {Amazon|Walmart|FedEx|UPS|Boeing|Ford|General Motors|Target|Costco|Tyson|John Deere|Caterpillar|Verizon|AT&T|Delta|Wells Fargo|Microsoft|Google|Lowe's|USPS|Con Edison|Union Pacific|Exxon|Marriott}
  {Tesco|Sainsbury's|Asda|Morrisons|BT|British Gas|Network Rail|Rolls-Royce|Jaguar Land Rover|Nissan|Barclays|HSBC|Greggs|Deliveroo|British Airways|BAE Systems|Cadbury|John Lewis|Stagecoach|British Steel}
  {{town} {City Council|Council|Police|Fire Department|Public Schools|Transit|Water}|{surname}'s {Bakery|Garage|Diner|Hardware}}
school: |
  {{surname}|{nature}{wood|view|side}|{town}|St {saint}'s} {Elementary|Elementary School|High School|High|Middle School|Primary|Primary School|Academy|Grammar|College|Community College|Nursery}
  {University of {town}|{town} University|{state} State|{Rutgers|Cornell|Baylor|Clemson|Auburn|Notre Dame|Penn State|Georgia Tech|NYU|UCLA|MIT|Tulane|Loughborough|Durham|UCL}}
facility_name: |
  {town}
  {town}
  {surname}
  {nature}{side|view|wood| Valley| Ridge|crest| Grove|lands|field|bank| Hill| Park| Creek}
  {nature}{side|view|wood| Valley| Ridge|crest| Grove|lands|field|bank| Hill| Park| Creek}
  {St.|St|St} {saint}'s
  {hospital_name}
known_british_hospital: |
  {Addenbrooke's|Guy's|Barts|King's|the Christie|Great Ormond Street|Royal Marsden|Papworth|Alder Hey|Moorfields|John Radcliffe|Southmead|Derriford|Ninewells|Freeman|Maudsley|Northwick Park}
  {Royal Free|Homerton|Wythenshawe|Pinderfields|Heartlands|Frimley Park|Stoke Mandeville|Charing Cross|Hammersmith|Queen Elizabeth|James Cook|Raigmore|Morriston|Aintree|Broadmoor|UCLH|QMC|LGI|RVI|BRI|QE}
hospital: |
  {hospital_name} {hospital_kind}
  {facility_name} {hospital_kind}
  {facility_name} {Surgery|Medical Practice|Medical Centre|Health Centre|Royal Infirmary|Infirmary|General Hospital|District Hospital|NHS Foundation Trust|Community Hospital|Walk-in Centre}
  {facility_name} {Hospice|Care Home|Nursing Home|Rehab|Care Center|Dialysis|Imaging|Pediatrics|Orthopedics|Dental|Eye Associates|Cardiology Associates|Family Medicine|Home Care|Behavioral Health|Pharmacy|Women's Health|Physical Therapy}
  {Royal {{british_town}|{british_county}}{| Hospital| Infirmary}|{town} {General|Royal|Regional|Memorial|Children's|VA|County|Mercy}|University Hospital {town}}
  {{known_hospital}|{known_british_hospital}|{known_british_hospital} Hospital}
  {St{.|} {saint}'s|{Mercy|Baptist|Presbyterian|Good Sam|Sacred Heart|Holy Cross|Lutheran|Sinai|Deaconess|Swedish|Jefferson|Banner|Intermountain|Advocate}|{nature}{side|view|wood|lands|field}|{@2-3}{H|MC}}
  {{hospital_name} {hospital_kind}|{DaVita|Fresenius|Walgreens|CVS|Boots|Quest|LabCorp|Planned Parenthood|Concentra|Amedisys|Brookdale}{| {town}}}
profession: |
  {teacher|farmer|engineer|electrician|plumber|carpenter|accountant|lawyer|cashier|chef|welder|mechanic|firefighter|pilot|librarian|janitor|waitress|nurse|student|solicitor|barrister}
  {joiner|bricklayer|plasterer|scaffolder|roofer|miner|docker|butcher|baker|florist|barber|cleaner|carer|childminder|gardener|shopkeeper|publican|vicar|pastor|rabbi|soldier|marine|sailor}
  {architect|dentist|pharmacist|veterinarian|paralegal|realtor|journalist|photographer|violinist|singer|dancer|actor|artist|potter|jeweller|tailor|seamstress|upholsterer|locksmith|glazier}
  {rancher|logger|fisherman|beekeeper|shepherd|farrier|machinist|pipefitter|boilermaker|ironworker|lineman|trucker|courier|barista|bartender|nanny|receptionist|secretary|bookkeeper|auditor}
  {surveyor|geologist|chemist|economist|professor|lecturer|headteacher|paramedic|midwife|lifeguard|referee|jockey|caddie|stonemason|sandblaster|exterminator|mortician|hairdresser|homemaker}
  {truck|bus|taxi|lorry|HGV|forklift|delivery|school bus|train|van|cab|long-haul truck} driver
  {construction|factory|warehouse|farm|postal|social|care|steel|textile|sanitation|shipyard|railroad|daycare|office|oil rig|poultry plant|youth} worker
  {{high school|primary school|music|maths|PE|kindergarten|special ed|chemistry|yoga|dance} teacher|{software|civil|electrical|sound|heating|aerospace} engineer|{auto|diesel|aircraft|bike} mechanic}
  {{sales|project|store|bank|restaurant|office|hotel|IT|HR} manager|{police|prison|probation|corrections|loan|customs|army} officer|{crane|machine|press|call centre|drill} operator}
  {{teaching|dental|shop|care|admin|legal} assistant|{lab|HVAC|nail|IT|vet|pharmacy} {tech|technician}|{dairy|sheep|pig|soybean|tobacco} farmer|{nursing|law|college|graduate|PhD|medical} student}
  {software developer|real estate agent|graphic designer|mail carrier|security guard|flight attendant|bank teller|line cook|pastry chef|personal trainer|football coach|dog groomer|tattoo artist}
  {civil servant|dinner lady|tree surgeon|window cleaner|painter and decorator|coal miner|air traffic controller|insurance adjuster|financial advisor|data analyst|home health aide|park ranger|court reporter}

weekday: Monday Tuesday Wednesday Thursday Friday Saturday Sunday
any_weekday: "{weekday} {weekday} {Mon|Tue|Tues|Wed|Thu|Thurs|Fri|Sat|Sun}"
holiday: |
  {Christmas|Christmas Eve|Christmas Day|Boxing Day|New Year's Eve|New Year's Day|Easter|Easter Monday|Good Friday|Thanksgiving|Labor Day|July 4th|the Fourth of July|Halloween}
  {Ramadan|Eid|Diwali|Passover|Yom Kippur|Hanukkah|Lunar New Year|Mother's Day|Father's Day|Valentine's Day|Veterans Day|Bonfire Night|St Patrick's Day|Xmas|Lent}
ones: one two three four five six seven eight nine
tens: twenty thirty forty fifty sixty seventy eighty ninety
ordinal_word: first second fourth fifth sixth seventh eighth ninth tenth eleventh twelfth fourteenth fifteenth eighteenth twentieth thirtieth
spoken_day: |
  {month_name} {the |}{{ordinal_word}|twenty {first|second|third|fifth|eighth}}{|| twenty {twenty|nineteen|eighteen|twenty {one|two|three|four}}| nineteen {tens} {ones}}
  {{ordinal_word}|twenty {first|second|sixth|ninth}} of {month_name}
spoken_digits: |
  {ones} {ones} {{ones}|oh|zero} {ones} {{ones}|oh} {ones} {ones}{| {ones} {ones} {ones}}
jotted_day: |
  {1-12}/{1-31}
  {1-12}/{1-31}
  {1-31}/{1-12}
  {01-28}/{01-12}
  {{1-12}/{1-28}/{10-26}|{1-28}/{1-12}/{10-26}|{01-28}/{01-12}/{year}|{01-28}.{01-12}.{10-26}|{1-12}-{1-28}-{10-26}|{1-28}.{1-12}.{10-26}}
  {full_date}
  {full_date}
  {{any_month} {{1-31}|{ordinal}}|{{1-28}|{ordinal}} {any_month}|{01-28}{month_short}{10-26}|{1-28}-{month_short}}
  {any_weekday}
  {any_weekday}
  {any_weekday}{ |, }{{1-12}/{1-28}|{ordinal}|{ordinal} {month_name}|{month_name} {1-28}|{1-28} {month_name} {year}|{month_short} {1-28}, {year}}
  {{holiday}|{holiday}|{ordinal}|{spoken_day}}
jotted_period: |
  {year}
  {year}
  {{1950-2025}|'{00-99}}
  {month_name}
  {{month_name}|{month_short}} {year}
  {{1-12}/{year}|{01-12}/{10-26}|{month_short} '{10-26}|{month_short}|{spring|summer|autumn|fall|winter} {year}|{holiday}|{holiday} {year}}
jotted_clock: |
  {00-23}:{00-59}
  {00-23}:{0-5}{0|5}
  {00-23}{0-5}{0|5}
  {00-23}{00-59}
  {1-12}{am|pm| am| pm| AM| PM|a|p}
  {1-12}{:|:|.}{0-5}{0|5}{am|pm| AM| PM| p.m.|}
  {{00-23}.{0-5}{0|5}|{00-23}{0-5}0{h|hrs| hrs}|{00-23}:{00-59}:{00-59}}
jotted_time: |
  {jotted_day}{ | | at |, | @ }{jotted_clock}
  {full_date}{ | | at }{{00-23}:{00-59}|{jotted_clock}}
birth_date: |
  {{1-12}/{1-28}|{01-28}/{01-12}|{01-12}/{01-28}}/{{1930-2020}|{30-99}}
  {{01-28}.{01-12}.{1930-2020}|{1-12}-{1-28}-{30-99}|{01-28}-{month_short}-{1930-2020}|{1-28} {month_name} {1930-2020}|{month_name} {1-28}, {1930-2020}}
phone: |
  {({201-989}) |{201-989}-|{201-989}-|{201-989} |{201-989}.}{#3}{-|-|.| }{#4}
  {({201-989}) |{201-989}-}{#3}-{#4}
  {07{#3} {#6}|07{#9}|01{#3} {#6}|01{#2} {#3} {#4}|020 {#4} {#4}|+44 7{#3} {#6}|(01{#3}) {#6}}
  {{#3}-{#4}|+1 {201-989} {#3} {#4}|1-800-{#3}-{#4}|{201-989}{#7}}
email: |
  {{any_given}{.|_|}{surname}|{word}{.|_|}{word}{#0-2}|{@1}{surname}{#0-2}}@{gmail.com|yahoo.com|nhs.net|hotmail.co.uk|outlook.com|example.org|{word}health.org|aol.com}
jotted_number: |
  {record_number}
  {record_number}
  {#6-9}
  {@1}{#4-7}
  {#3} {#3} {#4}
  {{@2-3}/{#4-6}|{10-26}{@1}{#5-6}|{@1-2}{10-26}-{#4-6}|{@3}{#3-4}{@1}|{#4}|{1-9}{@2}{1-9}-{@2}{1-9}-{@2}{#2}}
plate: |
  {{@2}{10-72} {@3}|{@3} {#4}|{1-9}{@3}{#3}|{@3}-{#3}}

Name: "{PERSON:{written_name}}"
Full_name: |
  {PERSON:{any_given} {any_surname}}
First: "{PERSON:{any_given}}"
Initials: "{PERSON:{initials}}"
Nick: "{PERSON:{{nickname}|{short_given}}}"
Day: "{DATE:{jotted_day}}"
Period: "{DATE:{jotted_period}}"
At: "{DATE:{jotted_clock}}"
Moment: "{DATE:{jotted_time}}"
Born: "{DATE:{birth_date}}"
Num: "{ID:{jotted_number}}"
Bleep: "{CONTACT:{#4-5}}"
Said_age: |
  {AGE:{tens}{ |-}{ones}}
  {AGE:{{tens}|{ones}|fourteen|seventeen|nineteen}}
