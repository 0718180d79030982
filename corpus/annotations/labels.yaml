# The span types of Liu et al., HwaMei-Privacy, i2b2 2014, Ye and MEDDOCAN, grouped by what they label.
categories:
  person: >-
    PERSON Priv_Name NAME PATIENT DOCTOR USERNAME NOMBRE_SUJETO_ASISTENCIA NOMBRE_PERSONAL_SANITARIO
  place: >-
    LOCATION Priv_Location STREET CITY STATE COUNTRY ZIP ORGANIZATION ROOM DEPARTMENT LOCATION-OTHER
    CALLE TERRITORIO PAIS INSTITUCION
  hospital: HOSPITAL Priv_Hospital CENTRO_SALUD
  date: DATE Priv_Datetime FECHAS
  number: >-
    ID Priv_ID MEDICALRECORD IDNUM SSN HEALTHPLAN ACCOUNT LICENSE VEHICLE DEVICE BIOID
    ID_SUJETO_ASISTENCIA ID_CONTACTO_ASISTENCIAL ID_ASEGURAMIENTO ID_TITULACION_PERSONAL_SANITARIO
    ID_EMPLEO_PERSONAL_SANITARIO IDENTIF_VEHICULOS_NRSERIE_PLACAS IDENTIF_DISPOSITIVOS_NRSERIE IDENTIF_BIOMETRICOS
    NUMERO_BENEF_PLAN_SALUD OTRO_NUMERO_IDENTIF
  contact: >-
    CONTACT Priv_Contact PHONE FAX EMAIL URL IPADDR IPADDRESS
    CORREO_ELECTRONICO NUMERO_TELEFONO NUMERO_FAX URL_WEB DIREC_PROT_INTERNET
  age: AGE Priv_Age EDAD_SUJETO_ASISTENCIA
  job: PROFESSION Priv_Profession PROFESION
  other: OTHER SEXO_SUJETO_ASISTENCIA FAMILIARES_SUJETO_ASISTENCIA OTROS_SUJETO_ASISTENCIA

# The name that each scheme gives to each category. With null, the scheme has no such type, and the spans are dropped.
schemes:
  liu: {person: PERSON, place: LOCATION, hospital: HOSPITAL, date: DATE, number: ID, contact: CONTACT, age: AGE,
    job: PROFESSION, other: null}
  hwamei: {person: Priv_Name, place: Priv_Location, hospital: Priv_Hospital, date: Priv_Datetime, number: Priv_ID,
    contact: Priv_Contact, age: Priv_Age, job: Priv_Profession, other: null}
  i2b2: {person: NAME, place: LOCATION, hospital: LOCATION, date: DATE, number: ID, contact: CONTACT, age: AGE,
    job: PROFESSION, other: OTHER}
  ye: {person: NAME, place: LOCATION, hospital: LOCATION, date: DATE, number: ID, contact: CONTACT, age: null,
    job: null, other: null}
