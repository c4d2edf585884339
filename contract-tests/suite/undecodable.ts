import { expect, test } from 'vitest'
import { probe, unique, until } from '../client.ts'

const bytesOf = ({ body, body_encoding }) => Buffer.from(body, body_encoding)

const BODIES = [
  ['truncated JSON', (mark) => `{"event_id":"${mark}","topic":"iss`],
  ['JSON of the wrong shape', (mark) => `[ "${mark}", 12345678901234567890, 1.0 ]`],
  ['an envelope without a topic', (mark) => `{"event_id": "${mark}"}`],
  ['text with a BOM and CRLF', (mark) => `\uFEFFnot json\r\n${mark} é\r\n`],
  ['binary', (mark) => Buffer.concat([Buffer.from([0xff, 0xfe, 0x80, 0xc3]), Buffer.from(mark)]), 'binary'],
  ['NUL', (mark) => `before\0after ${mark}`, 'binary'],
]

export function undecodable({ app, info, needing }) {
  const letterWith = async (bytes, known = []) => {
    const read = async () =>
      (await app.letters({ reason: 'undecodable' })).filter(
        (letter) => bytesOf(letter).equals(bytes) && !known.includes(letter.id),
      )
    const letters = await until('the undecodable body', read)
    expect(letters).toHaveLength(1)
    expect(letters[0]).toMatchObject({ attempts: 1, event_id: null, topic: letters[0].queue })
    return letters[0]
  }

  for (const [title, make, feature] of BODIES) {
    needing(feature)(`${title} is recorded and replayed exactly, and its nine neighbours run once`, async () => {
      const body = Buffer.from(make(unique('mark')))
      const neighbours = Array.from({ length: 9 }, () => probe())
      await Promise.all([app.inject(neighbours.slice(0, 4)), app.raw(body), app.inject(neighbours.slice(4))])
      const letter = await letterWith(body)
      expect(letter.body_encoding).toBe(feature ? 'base64' : 'utf8')

      expect(await app.act('replay', { ids: [letter.id] })).toBe(1)
      await letterWith(body, [letter.id])
      for (const neighbour of neighbours) {
        await app.untilHandled(neighbour)
        expect(await app.runs(neighbour)).toHaveLength(1)
      }
    })
  }

  needing('emptyBody')('an empty body is recorded', async () => {
    const known = (await app.letters({ reason: 'undecodable' })).map(({ id }) => id)
    await app.raw('')
    await letterWith(Buffer.alloc(0), known)
  })

  test('worker_undecodable_message_is_dead_lettered', async ({ skip }) => {
    skip(info.runtime !== 'worker', 'this target is not a Worker')
    const text = `this is not json ${unique('mark')}`
    await app.raw(text)
    expect(await letterWith(Buffer.from(text))).toMatchObject({ body: text, error: 'The body is not valid JSON.' })
  })
}
