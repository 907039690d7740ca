replicas: ENC[AES256_GCM,data:QQ==,iv:5enVCLHRqwrLZLOVsQAYWUhqxTFVb+v+EqRPPnArwjY=,tag:zfcDzUWXSlRnOgL8W5Hnfw==,type:int]
ratio: ENC[AES256_GCM,data:YO6+,iv:6n7goYQqalVO7kgsOrLelMW2gqTYEmi8vnNJV/A8PXk=,tag:HPQIohZQ0KRd/nedjkqd6A==,type:float]
debug: ENC[AES256_GCM,data:nq5eqA==,iv:PRaMDSu4IlvNtOL27UmlEJ9r5R8RlQKU0a5flnNEfXk=,tag:+NJbD1DXAfE9neFpXRtZrQ==,type:bool]
hosts:
    - ENC[AES256_GCM,data:Kr2Rg+rFgVttsA==,iv:nOChgsoq5DrvDAnyVCCtzo9GiHbAOsFBiztuVHggmbQ=,tag:sDzTgxrKHFNh/T5oow59bw==,type:comment]
    - ENC[AES256_GCM,data:aqZUeyIkic0H,iv:yIu1hbFn/YNvMu9YfcsVnXeHGSMMfyR8rR6Jhl70EVQ=,tag:Z48VMcZQYTNoyajyUFssyQ==,type:str]
    - name: ENC[AES256_GCM,data:7zbvcvn7eYxs,iv:NhCDNsEAkzHr4T3n0IrNfY0EdAeYgmRB8yN9smPhb9c=,tag:2ZAfjiYaAXZT28jFGD7L5Q==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB4VjZxSzBGZkt4dmVJTEZv
            aVZJTU9URk9KU0EycmRCOEtqT2ZZWkh3QjFRCjNZZm9hOXl5ZlJhSmZiSmo2eGNn
            WWwzREJHeTluS2JRakUyQzZqb2RsbHMKLS0tIGZlQU50bnljYWorU0FDMTcwVEZr
            aGowcHBGL3FnTW8xVlc2R3ByT0J5U3cKL2kskXp52B6Pmjd7MnDuu6mkw33u2GHS
            1D1LcJ9symVuqqc/PFaLMPoGjSLT2TVCElbgHISBMb/BjMyf4Eliqg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1hxyycpzzsuhl7qe7k8agmf4ne5avm327yjlapj09vaas9vrz53jq796wcc
    lastmodified: "2027-01-01T06:06:33Z"
    mac: ENC[AES256_GCM,data:4LVrLc0TfycXQLuA4T2h5TvrXBapuMPdYCkBZpB7qRV3KTJIx/Zy6Q9DgG75t0kfUhaN0cRSUzEpNyougwkksEd6rpNn5iB8Yiq8kOyxtT0gQsMwXOCQUkbG2ifBTZdJNtc5qAQpHncJgWjCqnvwly0CQvjS1a8IjISR8ESWwCI=,iv:lyn2Dv6N/JdXy9SL0CiIZvm1P/8PTUwMZowbmofhxLI=,tag:2cYIPk9p1wfwE2tinh6Yew==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
