// A klamm process, and ways to put data into it.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { after, before } from 'node:test'
import kafkajs from 'kafkajs'

const { Kafka, Partitioners, logLevel } = kafkajs

/** @param {string} args */
async function startKlamm(args = '') {
  const flags = ['--port', '0', '--ephemeral', '--watch-stdin', ...args.split(' ').filter(Boolean)]
  const child = spawn(process.env.KLAMM_BINARY, flags, { env: {} })
  const exit = once(child, 'close')
  let log = ''
  child.stderr.on('data', (text) => (log += text))
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), exit])
  const [, bootstrap, http] = String(line).match(/^klamm ready bootstrap=(\S+) http=(\S+)/) ?? []
  if (!http) throw new Error(`klamm did not start:\n${log}`)

  const clients = []
  const kafka = (clientId = 'tester') =>
    new Kafka({ clientId, brokers: bootstrap.split(','), logLevel: logLevel.NOTHING })
  const connected = async (client) => {
    clients.push(client)
    await client.connect()
    return client
  }
  const producer = (clientId, options) =>
    connected(kafka(clientId).producer({ createPartitioner: Partitioners.DefaultPartitioner, ...options }))
  const writer = await producer()

  return {
    url: `http://${http}/`,
    producer,
    consumer: (groupId, clientId) => connected(kafka(clientId).consumer({ groupId, maxWaitTimeInMs: 100 })),
    admin: await connected(kafka().admin()),
    send: (topic, messages) => writer.send({ topic, messages }),
    async post(path, body) {
      const headers = { 'Content-Type': 'application/json' }
      const reply = await fetch(`http://${http}/${path}`, { method: 'POST', headers, body: JSON.stringify(body) })
      if (!reply.ok) throw new Error(await reply.text())
    },
    async stop() {
      await Promise.allSettled(clients.splice(0).map((client) => client.disconnect()))
      child.kill()
      const [status] = await exit
      if (status !== 0) throw new Error(`klamm ended with ${status}:\n${log}`)
    },
  }
}

/** A klamm that runs for the enclosing suite, and that `fill` prepares. */
export function klammForSuite(args, fill = () => {}) {
  const klamm = {}
  before(async () => fill(Object.assign(klamm, await startKlamm(args))))
  after(() => klamm.stop())
  return klamm
}

/** A klamm that runs for one test. */
export async function klammForTest(t, args) {
  const klamm = await startKlamm(args)
  t.after(() => klamm.stop())
  return klamm
}
