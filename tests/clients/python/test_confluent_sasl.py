"""confluent-kafka over SASL_SSL."""

from confluent_kafka import KafkaError, Producer
from confluent_kafka.admin import AdminClient, ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion

from confluent_driver import Member
from waiting import TIMEOUT_S, wait_until


def test_a_transaction_is_written_and_read_by_a_group(secured, topic, group):
    producer = Producer({**secured, "transactional.id": topic})
    producer.init_transactions(TIMEOUT_S)
    producer.begin_transaction()
    producer.produce(topic, b"hello")
    producer.commit_transaction(TIMEOUT_S)
    member = Member(secured["bootstrap.servers"], topic, group, secured)
    assert member.values(1) == [b"hello"]
    member.close()


def test_a_wrong_password_is_reported_as_such(secured):
    errors = []
    producer = Producer({**secured, "sasl.password": "guess", "error_cb": errors.append})
    wait_until(lambda: producer.poll(0.02) and errors)
    assert errors[0].code() == KafkaError._AUTHENTICATION
    assert "Authentication failed" in errors[0].str()


def test_a_user_that_was_added_logs_in(secured, group):
    admin = AdminClient(secured)
    upsertion = UserScramCredentialUpsertion(group, ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 5000), b"new")
    admin.alter_user_scram_credentials([upsertion])[group].result()
    own = AdminClient({**secured, "sasl.mechanism": "SCRAM-SHA-512", "sasl.username": group, "sasl.password": "new"})
    described = own.describe_user_scram_credentials([group])[group].result(TIMEOUT_S)
    assert [info.iterations for info in described.scram_credential_infos] == [5000]
