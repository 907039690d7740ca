apiVersion: v1
kind: Secret
metadata:
    name: login
stringData:
    #ENC[AES256_GCM,data:N+H2E4U8t7kVjrmZPg==,iv:ar/bwAwJQWfoqWkboc53BLNyY1GUVl9rX5K1RBjThBg=,tag:N4P2Nc3uFPtEqha0qwiwgg==,type:comment]
    password: ENC[AES256_GCM,data:hAA1u8uTM2ybi64=,iv:2AY8bjIjBzD+GRqTLl2dXjVICcGaKSXw7swwA8UcSA0=,tag:Jqon3kI9tRuGOGU7uVCzfA==,type:str]
data:
    pin: ENC[AES256_GCM,data:VF0UbqRWV/Q=,iv:tdKT5MRhGElEZipDco6adE8koWO03XkmB224gCXm9/8=,tag:Dv6q0Yvkvo00qzW3q5hM/g==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBwRVdBOFBjekNlWG5jayt1
            QlZ0ZHVWVGJSYjNWVlBUbG0zTnVwUzdwT2x3ClZNVmNjT00wanpMTGFWU2N4SXVa
            aXcyakJpUXFER25WaFdVNy9LMGoxMW8KLS0tIG5Jb2loZVN1TGtyTyszTUQxYzQz
            T1NtV0RVeDJrb1hsWS85M0xYVm9lZDQKm2orO89DE/M+AGouhRH6vTFkZ40SQvqA
            sLSTcdG25FjrN66MIUVtEkoVizRIYSkkAPpazOplq3LGVdkzmxR/SQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1hxyycpzzsuhl7qe7k8agmf4ne5avm327yjlapj09vaas9vrz53jq796wcc
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2027-01-01T06:06:32Z"
    mac: ENC[AES256_GCM,data:LS6GmYHQ/MoLV2rhKHYvCxE982wr+zZbC0xQavfBOipPGbKhsJFULhs+B0TP/F78/GVYcidTxSipwzXuEbaF48no9UTp9dsXL+xI48dDdTzBiIlP55z/wdk64gI5wOry5l0iA5aAKpNjICyl4O7m8YRlvi16bIHVkZw9Eu4Dnik=,iv:bMJsZlxLUFi+xbdPwPsYMQMZmNuzw7w8Q5wrMVAJCyE=,tag:zsAlSFoLjWVDbNklXtIspQ==,type:str]
    version: 3.13.1
