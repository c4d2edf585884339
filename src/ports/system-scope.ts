import type { NewDeadLetter } from './dead-letter.ts'

export interface DeadLetterRecorder {
  /** Stores every letter or rejects. One whose `queue` and `message_id` are already stored is skipped. */
  record(letters: readonly NewDeadLetter[]): Promise<void>
}

/** The untenanted store operations. Handlers never get it. */
export interface SystemScope extends DeadLetterRecorder {}
