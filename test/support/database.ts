import { randomUUID } from 'node:crypto'
import postgres from 'postgres'

/** The URL of a new, empty database. It goes away with its throwaway server. */
export async function createDatabase(serverUrl = process.env.TEST_DATABASE_URL) {
  const name = `test_${randomUUID().replaceAll('-', '')}`
  const admin = postgres(serverUrl, { max: 1 })
  await admin`create database ${admin(name)}`.finally(() => admin.end())
  return new URL(name, serverUrl).href
}
