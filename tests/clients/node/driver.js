// Drives kafkajs against the broker under test. Every client is closed when its test ends.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { setTimeout } from 'node:timers/promises'
import kafkajs from 'kafkajs'

/** Also for changes to topics, to which kafkajs gives 5 s. */
export const timeout = 30_000

assert(process.env.BOOTSTRAP_SERVERS, 'BOOTSTRAP_SERVERS must name the broker')
const kafka = new kafkajs.Kafka({ brokers: [process.env.BOOTSTRAP_SERVERS], logLevel: kafkajs.logLevel.NOTHING })

export const uniqueName = () => `kafkajs-${randomUUID()}`

export async function waitUntil(condition) {
  const deadline = Date.now() + timeout
  while (!(await condition())) {
    assert(Date.now() < deadline, `still not so: ${condition}`)
    await setTimeout(20)
  }
}

async function connect(t, client) {
  t.after(() => client.disconnect())
  await client.connect()
  return client
}

export const connectAdmin = (t) => connect(t, kafka.admin())

export async function createTopic(t, numPartitions) {
  const topic = uniqueName()
  const admin = await connectAdmin(t)
  assert(await admin.createTopics({ topics: [{ topic, numPartitions }], timeout }))
  return topic
}

/** Writes one batch to partition 0, and returns its base offset. */
export async function produce(t, topic, records, compression) {
  const producer = await connect(t, kafka.producer({ idempotent: true, createPartitioner: () => () => 0 }))
  const [{ baseOffset }] = await producer.send({ topic, messages: records, compression })
  return baseOffset
}

/** Joins a group. The member's `records` and `partitions` stay current, and it commits what it has read. */
export async function join(t, topic, groupId) {
  const consumer = await connect(t, kafka.consumer({ groupId, heartbeatInterval: 100, maxWaitTimeInMs: 100 }))
  const member = { records: [], partitions: [], leave: () => consumer.disconnect() }
  consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => (member.partitions = payload.memberAssignment[topic] ?? []))
  await consumer.subscribe({ topic, fromBeginning: true })
  await consumer.run({
    eachMessage: async ({ message: { offset, timestamp, key, value, headers } }) => {
      member.records.push({ offset, timestamp, key, value, headers })
    },
  })
  return member
}

export async function consumeAndCommit(t, topic, groupId, count) {
  const member = await join(t, topic, groupId)
  await waitUntil(() => member.records.length >= count)
  await member.leave()
  return member.records
}

/** Records with nulls, empty and binary fields, repeated headers, and timestamps that fall. */
export function sample(firstOffset = 0) {
  const text = Buffer.from('klamm '.repeat(200))
  const empty = Buffer.alloc(0)
  const now = Date.now()
  return [
    { key: Buffer.from('key'), value: text, headers: { trace: [Buffer.from([0, 255]), Buffer.from('again')], empty } },
    { key: null, value: text, headers: {} },
    { key: text, value: null, headers: {} },
    { key: text, value: empty, headers: {} },
    { key: empty, value: Buffer.alloc(100_000, 'ff00c3', 'hex'), headers: {} },
  ].map((record, index) => ({ offset: `${firstOffset + index}`, timestamp: `${now - index}`, ...record }))
}
