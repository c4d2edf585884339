import { createDatabase } from '../../test/support/database.ts'
import { contract } from '../contract.ts'
import { launchNative } from '../launch-native.ts'

contract('native-pg', {
  info: { runtime: 'native', queue: 'postgres', store: 'postgres' },
  launch: async (variables) => launchNative({ ...variables, DATABASE_URL: await createDatabase() }),
})
