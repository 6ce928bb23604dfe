// kafkajs's producer and group members.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import kafkajs from 'kafkajs'
import { decompressedWith } from './codecs.js'
import { consumeAndCommit, createTopic, join, produce, sample, uniqueName, waitUntil } from './driver.js'

for (const [codec, compression] of Object.entries(kafkajs.CompressionTypes)) {
  test(`records are stored compressed and come back unchanged: ${codec}`, async (t) => {
    const topic = await createTopic(t, 1)
    const records = sample()
    decompressedWith.clear()
    assert.equal(await produce(t, topic, records, compression), '0')
    assert.deepEqual(await consumeAndCommit(t, topic, uniqueName(), records.length), records)
    assert.deepEqual([...decompressedWith], codec === 'None' ? [] : [codec])
  })
}

test('a group resumes from its commit', async (t) => {
  const topic = await createTopic(t, 1)
  const group = uniqueName()
  const earlier = sample()
  for (const records of [earlier, sample(earlier.length)]) {
    await produce(t, topic, records)
    assert.deepEqual(await consumeAndCommit(t, topic, group, records.length), records)
  }
})

test('producing creates the topic', async (t) => {
  assert.equal(await produce(t, uniqueName(), sample()), '0')
})

test('two members share the partitions until one leaves', async (t) => {
  const topic = await createTopic(t, 4)
  const group = uniqueName()
  const first = await join(t, topic, group)
  await waitUntil(() => first.partitions.length === 4)
  const second = await join(t, topic, group)
  await waitUntil(() => first.partitions.length === 2 && second.partitions.length === 2)
  assert.deepEqual([...first.partitions, ...second.partitions].sort(), [0, 1, 2, 3])
  await second.leave()
  await waitUntil(() => first.partitions.length === 4)
})
