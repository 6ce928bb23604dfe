#!/bin/bash
# Makes the keys and certificates in this directory, as people make theirs. They are for tests, and protect nothing.
set -euo pipefail
cd "$(dirname "$0")"
rm -f -- *.pem *.key *.p12 *.jks
days=36500
password=changeit

authority() {
  openssl req -x509 -newkey rsa:2048 -nodes -keyout "$1.key" -out "$1.pem" -subj "/CN=$1" -days $days
}

# NAME ISSUER SUBJECT EXTENSIONS DAYS KEY-OPTIONS. With no extensions, OpenSSL 3.0 writes X.509 version 1.
issue() {
  local name=$1 issuer=$2 subject=$3 extensions=$4 days=$5
  shift 5
  openssl req -new -utf8 -multivalue-rdn -nodes -keyout "$name.key" -subj "$subject" -newkey "$@" |
    openssl x509 -req -CA "$issuer.pem" -CAkey "$issuer.key" -days "$days" -out "$name.pem" \
      ${extensions:+-extfile /dev/fd/3} 3<<< "$extensions"
}

ec=(ec -pkeyopt ec_paramgen_curve:P-256)
authority ca
authority other-ca
issue intermediate ca /CN=intermediate basicConstraints=CA:TRUE $days "${ec[@]}"
issue server ca /CN=broker subjectAltName=DNS:localhost,IP:127.0.0.1 $days rsa:2048
issue node ca /CN=node subjectAltName=DNS:localhost,IP:127.0.0.1 $days "${ec[@]}"
issue alice intermediate '/C=DE/O=Müller, Inc./OU=ops+UID=a=1/CN=alice/emailAddress=a@example.org' \
  extendedKeyUsage=clientAuth $days "${ec[@]}"
issue version1 ca /CN=localhost '' $days rsa:2048
issue expired ca /CN=expired basicConstraints=CA:FALSE -1 "${ec[@]}"
issue expired1 ca /CN=expired '' -1 "${ec[@]}"
issue stranger other-ca /CN=stranger basicConstraints=CA:FALSE $days "${ec[@]}"
issue weak ca /CN=weak basicConstraints=CA:FALSE $days rsa:1024
# Signed by a key that is no CA's, and by one that only bears a CA's name.
issue usurper node /CN=admin basicConstraints=CA:FALSE $days "${ec[@]}"
issue usurper1 node /CN=admin '' $days "${ec[@]}"
openssl req -x509 -newkey rsa:2048 -nodes -keyout namesake.key -out namesake.pem -subj /CN=ca -days $days
issue forged1 namesake /CN=admin '' $days "${ec[@]}"
cat intermediate.pem >> alice.pem

openssl pkcs8 -topk8 -in server.key -out server-aes.key -passout pass:$password
openssl pkcs8 -topk8 -in server.key -out server-3des.key -passout pass:$password -v1 PBE-SHA1-3DES
openssl rsa -in server.key -out server-pkcs1.key -traditional
openssl rsa -in server.key -out server-old.key -traditional -aes128 -passout pass:$password
openssl pkcs12 -export -inkey server.key -in server.pem -certfile ca.pem -out server.p12 -passout pass:$password
openssl pkcs12 -export -inkey server.key -in server.pem -out server-legacy.p12 -passout pass:$password -legacy
openssl pkcs12 -export -nokeys -in ca.pem -out ca.p12 -passout pass:$password

# Since Java 9, keytool writes PKCS#12 whatever the file is called.
keytool -genkeypair -keystore keytool.jks -storepass $password -keyalg EC -dname CN=localhost -validity $days
keytool -exportcert -keystore keytool.jks -storepass $password -rfc -file keytool.pem
for name in ca keytool; do
  keytool -importcert -noprompt -keystore truststore.jks -storepass $password -alias $name -file $name.pem
done
keytool -importcert -noprompt -keystore real.jks -storetype JKS -storepass $password -file ca.pem
rm {ca,other-ca,intermediate,namesake}.key {other-ca,intermediate,namesake}.pem
