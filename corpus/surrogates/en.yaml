# People, places, jobs and numbers in English. {surname} is drawn by its census frequency.
# grammar.py explains the template syntax.
given: "{western_given}"
world_given: >-
  Aisha Mohammed Priya Raj Wei Mei Yuki Hiroshi Carlos Sofia Luis Fatima Omar Ivan Olga Kwame Amara Chen Anil Sanjay Nadia Elena Diego Hassan Min-jun Ji-woo Thanh
  Liam Noah Ava Mia Chloe Zoe Ethan Oliver Harold Edna Walter Mabel Gus Hope Grace Will Bill Mark Rose May June Faith Art Pat Sue Tom Bob Jim Joe Ann Ben Sam
world_surname: >-
  Patel Singh Kumar Gupta Sharma Khan Ali Ahmed Nguyen Tran Kim Park Wang Zhang Li Tanaka Sato Okafor Mensah Ivanov Kowalski Novak Rossi Müller Schmidt Dubois
  O'Brien O'Connor McAllister MacLeod D'Angelo Silva Haddad Cohen Goldberg Young Long Small White Black Page Bell Wells Parkinson Hodgkin Graves Bright Doe
any_surname: "{surname} {surname} {surname} {world_surname} {{world_surname}|{surname}-{surname}}"
any_given: "{given} {given} {world_given}"
person: |
  {given} {surname}
any_person: |
  {any_given} {any_surname}
  {any_given} {any_surname}
  {any_given} {any_surname}
  {any_given} {@1}. {any_surname}
  {any_given} {@1}.
  {any_given} {@1}{.|.|}
  {@1}. {any_surname}
  {{any_surname}, {any_given}{| {@1}}|{any_given} {any_given} {any_surname}|{any_given}|{@1}.{@1}.}
western_person: "{any_person}"
state: |
  {Alabama|Alaska|Arizona|Arkansas|California|Colorado|Connecticut|Delaware|Florida|Georgia|Hawaii|Idaho|Illinois|Indiana|Iowa|Kansas|Kentucky}
  {Louisiana|Maine|Maryland|Massachusetts|Michigan|Minnesota|Mississippi|Missouri|Montana|Nebraska|Nevada|New Hampshire|New Jersey|New Mexico|New York|Ohio}
  {North Carolina|North Dakota|Oklahoma|Oregon|Pennsylvania|Rhode Island|South Carolina|Tennessee|Texas|Utah|Vermont|Virginia|Washington|Wisconsin|Wyoming}
state_code: AL AZ CA CO CT FL GA IL IN KY LA MA MD MI MN MO NC NJ NV NY OH OR PA SC TN TX UT VA WA WI DC
city: |
  {New York|New York City|Los Angeles|Chicago|Houston|Phoenix|Philadelphia|San Antonio|San Diego|Dallas|San Jose|Austin|Jacksonville|Fort Worth|Columbus|Charlotte}
  {San Francisco|Indianapolis|Seattle|Denver|Boston|El Paso|Nashville|Detroit|Portland|Las Vegas|Memphis|Louisville|Baltimore|Milwaukee|Albuquerque|Tucson|Fresno}
  {Sacramento|Kansas City|Atlanta|Omaha|Raleigh|Miami|Oakland|Minneapolis|Tulsa|Tampa|New Orleans|Cleveland|Honolulu|Pittsburgh|Cincinnati|St. Louis|Orlando}
  {Salt Lake City|Buffalo|Rochester|Richmond|Boise|Spokane|Brooklyn|Queens|Manhattan|the Bronx|Palo Alto|Ann Arbor|Durham|Hartford|Providence|Springfield|NYC|LA}
  {London|Manchester|Leeds|Glasgow|Dublin|Toronto|Vancouver|Montreal|Sydney|Melbourne|Auckland|Singapore|Mumbai|Birmingham|Cambridge|Oxford}
  {nature}{ville|field|ton|wood|dale|port|view| Falls| Springs| Heights}
nature: Oak Maple Cedar Pine Elm Willow River Lake Spring Green Fair Brook Hill Sun Rose Ash Clear Stone North West East South Bay Mill Glen Red Silver
region: |
  {city}
  {city}
  {city}, {state_code}
  {city}, {state}
  {state}
  {{surname}|{nature}} County
  {Mexico|India|China|Haiti|Nigeria|Vietnam|Brazil|Italy|Canada|the Philippines|Guatemala|Kenya}
street: |
  {{nature}|{surname}|Main|Park|Church|High|Market|{4-19}th|{nature}{wood|view|side}} {Street|St.|St|Avenue|Ave|Road|Rd.|Lane|Drive|Blvd|Court|Way}
address: |
  {1-9999} {street}
  {1-9999} {street}, {city}
  {1-9999} {street}{, Apt {1-30}{@1}|, Suite {100-900}|}, {city}, {state_code}{ {#5}| {#5}-{#4}|}
  {{street}|P.O. Box {#3-4}, {city}|{city}, {state_code} {#5}}
landmark: |
  {{nature}|{surname}} {Park|Mall|Beach|Manor|Assisted Living|Senior Center|Shelter}
employer: |
  {{surname}|{nature}{|field|stone}} {Industries|Logistics|Construction|Foods|Motors|Steel|Bank|Farms|& Sons}{| Inc.| LLC}
school: |
  {{surname}|{nature}{wood|view|side}} {Elementary School|High School|Middle School|College|University}
saint: Mary Joseph Luke John Vincent Francis Jude Anne Peter Michael Elizabeth Thomas Anthony Agnes Paul
hospital_name: |
  {city}
  {city}
  {surname}
  {{surname}|{given}} {surname}
  {surname}-{surname}
  {nature}{side|view|wood| Valley| Ridge|crest| Grove|}
  {St.|St.|Saint|St} {saint}{'s|'s|}
  {Mercy|Memorial|Methodist|Baptist|Presbyterian|Good Samaritan|Sacred Heart|Holy Cross|Providence|Unity|Hope|Central|City|County|University|Veterans|Mt. {nature}|Mount {surname}}
  {{@3-4}|UC {city}|{state}|{known_hospital}}
known_hospital: |
  {Mayo|Cleveland|Johns Hopkins|Mount Sinai|Cedars-Sinai|Stanford|Duke|Emory|Vanderbilt|Northwestern|Baylor|Rush|Yale New Haven|Kaiser|Sutter|Ochsner|Geisinger}
  {Mass General|NYU Langone|UCLA|UCSF|UPMC|MD Anderson|Beth Israel|Bellevue|Henry Ford|Barnes-Jewish|Kaiser Permanente|Scripps|Tufts|Grady|Parkland|Harborview}
hospital_kind: |
  {Hospital|Hospital|Medical Center|Clinic}
  {Hospital|Medical Center|Clinic|Health}
  {General Hospital|Memorial Hospital|Community Hospital|Regional Medical Center|Children's Hospital|University Hospital|General|Memorial}
  {Health Center|Cancer Center|Heart Institute|Family Practice|Health System|Med Center|Med Ctr|Hosp.|Urgent Care|Nursing Home|Rehabilitation Center|Medical Group|VA|Healthcare|clinic|hospital}
hospital: |
  {hospital_name} {hospital_kind}
  {hospital_name} {hospital_kind}
  {hospital_name} {hospital_kind}
  {hospital_name} {hospital_kind}
  {{Children's|University|Memorial} Hospital of {city}|University of {state} {Medical Center|Hospital}|{surname} and {Women's|Children's}{ Hospital|}}
  {St. {saint}'s|{known_hospital}|{known_hospital}|{surname} {surname}|{surname}-{surname}|{@2-3}H|{@4}|Mount {surname}|{city} {General|Gen|Med}}
profession: |
  {teacher|farmer|engineer|electrician|plumber|carpenter|accountant|lawyer|cashier|chef|welder|mechanic|firefighter|pilot|librarian|janitor|waitress|nurse|student}
  {truck driver|bus driver|police officer|software developer|construction worker|school teacher|coal miner|factory worker|sales manager|bank teller|flight attendant}
  {social worker|real estate agent|graphic designer|hairdresser|mail carrier|security guard|machinist|landscaper|bartender|college professor|homemaker|musician|roofer}
any_profession: "{profession}"
phone: |
  ({201-989}) {#3}-{#4}
  {201-989}-{#3}-{#4}
  {201-989}-{#3}-{#4}
  {{201-989}.{#3}.{#4}|+1 {201-989} {#3} {#4}|1-{201-989}-{#3}-{#4}|{#3}-{#4}|0{#4} {#6}|{201-989}{#7}}
word: john mary smith lee patel garcia jones anna mike sara kim alex chris brown
email: "{word}{.|_|}{word}{#0-2}@{gmail.com|yahoo.com|example.com|outlook.com|{word}clinic.org|mail.{word}.edu}"
url: "{https://|http://|www.}{word}{word}.{com|org|net}{|/{word}|/patient/{#5}} {10-220}.{0-255}.{0-255}.{1-254}"
citizen_number: "{#3}-{#2}-{#4}"
record_number: |
  {#5-10}
  {#6-9}
  {@1-3}{#5-9}
  {@2-4}-{#4-9}
  {#2-4}-{#2-4}-{#2-4}
  {#3-6}-{{#3-5}|{@2-3}}
  {{#3-6}{@1-3}|{@1-2}{#2-4}-{#3-5}|{@2}-{#4}-{#3-4}}
test_number: "{record_number}"
year: "{2008-2027} {2015-2026} {1935-2010}"
month_name: January February March April May June July August September October November December
month_short: Jan Feb Mar Apr May Jun Jul Aug Sep Sept Oct Nov Dec
any_month: "{month_name} {month_name} {month_short} {month_short}{.|}"
ordinal: "{4-20}th {4-20}th {24-30}th {1st|2nd|3rd|21st|22nd|23rd|31st}"
full_date: |
  {any_month} {1-31}, {year}
  {any_month} {ordinal}{,|} {year}
  {any_month} {{1-31}|{ordinal}}{,|} {{year}|'{10-26}}
  {01-12}/{01-31}/{year}
  {1-12}/{1-31}/{{year}|{10-26}}
  {year}-{01-12}-{01-31}
  {{1-31}|{ordinal}|{ordinal} of} {any_month} {year}
  {{01-12}-{01-28}-{year}|{01-28}-{month_short}-{year}|{01-28}.{01-12}.{year}}
short_date: |
  {any_month} {{1-31}|{ordinal}}
  {1-12}/{1-31}
  {{1-28} {any_month}|{01-12}/{01-28}}
vague_date: |
  {month_name}{ | of |, }{year}
  {any_month} {year}
  {year}
  {{month_name}|{01-12}/{year}|last {month_name}|{spring|summer|fall|winter} {of |}{year}|Christmas|Thanksgiving}
clock: |
  {00-23}:{00-59}
  {1-12}{:{0-5}0|} {AM|PM|am|pm|a.m.}
time: |
  {full_date} {clock}
date: "{full_date} {full_date} {full_date} {short_date}"
age: "{18-99} {18-99} {1-104}"
