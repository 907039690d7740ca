apiVersion: v1
kind: Secret
metadata:
    name: login
stringData:
    #ENC[AES256_GCM,data:gM2R3HkD5ode8rmy4w==,iv:+QRtb6LMAYTeQDJ95EZsM4yNc3j2hI56epODjyzUTJo=,tag:PZ2Og+PgF4oUbEAgElMeCQ==,type:comment]
    password: ENC[AES256_GCM,data:arHvQ2RDrXEpZNQ=,iv:11EGn2jKCB/DCu2ISx7X7z4ANJGJ9jgPg72/0iYj7UE=,tag:wrjCRCcfsAA6fzaLR+5Suw==,type:str]
data:
    pin: ENC[AES256_GCM,data:gHeDocKfWgo=,iv:49TT9QofgupW0gq3bqD/AyFLBeWkaYuDkmXPzFYf1I4=,tag:40aa4cBOLC1+Ex+DVHCSdg==,type:str]
sops:
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2027-01-01T06:06:34Z"
    mac: ENC[AES256_GCM,data:DUBQ6MP5z+jSrPFkjw59Ke8yi9W9qNwt8mXTP1aiTZ51S8A2rqlsuv+Fp67UzQKtS3JBBdKFJDbwKZFFbywIPafKneE4IqaFA/lFfVtr2Gillx2tRhQgPqO6jSk5vdqEYY3MEW9/fDMAmmY2agyTzRKrmhsS3tlVU0DVcEYOOek=,iv:iFg25hM7FAsW+CW0uuSiEtOcdriOpPhwLinK/lvnMJU=,tag:ngtV9rOfF/JPQkXf+hF2zw==,type:str]
    pgp:
        - created_at: "2027-01-01T06:06:34Z"
          enc: |-
            -----BEGIN PGP MESSAGE-----

            hF4DOnihZP05BKwSAQdA74y0MqmK0Px1uvEB8d6pWeNQV4I/E+ATCTbl06Z6Gmww
            G3FwUKTpKLeIQeq5mF+3ZkMLKuJXAba/VE7eZepZCt1sTX0I1mIsSZ1xGcVeHra+
            0lwB6ArIGnSRwH+/WvIlLYYsE1vao9HiogYVtcUGlUaIKzYuwJOfOgK39vcTPUmS
            OqyxJz+TN8gdPse4D4m4fcHkVXb6T0Qm8vChLnqR4NE4XZ6Q+9sjizQCgvimQA==
            =s8aE
            -----END PGP MESSAGE-----
          fp: 8D7F42EE26831EA8C5EA6472BB665136E4AE514E
    version: 3.13.1
