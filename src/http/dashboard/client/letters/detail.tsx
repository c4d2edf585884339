import type { ComponentChildren, VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { DeadLetterDetail, LetterSummary } from '../../../api.ts'
import { ActionButtons, type Propose } from '../actions/buttons.tsx'
import type { Client } from '../client.ts'
import { visible } from '../format.ts'
import { useResource } from '../resource.ts'
import { Button, CopyButton } from '../ui/button.tsx'
import { Dialog } from '../ui/dialog.tsx'
import { REASON_MEANINGS, Reason, Status } from '../ui/labels.tsx'
import { Link } from '../ui/link.tsx'
import { Problem, Skeleton } from '../ui/states.tsx'
import { navigate, UNFILTERED } from '../view.ts'
import { Body } from './body.tsx'
import { Editor, finalDraft, firstDraft } from './editor.tsx'
import { ErrorChain, errorText } from './error-chain.tsx'
import { Facts, History } from './facts.tsx'

interface DetailProps {
  client: Client
  id: string
  revision: unknown
  /** The page of the list, newest first. */
  neighbours: readonly LetterSummary[]
  propose: Propose | undefined
  children: ComponentChildren
}

export function LetterDetail({ client, id, revision, neighbours, propose, children }: DetailProps): VNode {
  const { data, error, stale } = useResource((signal) => client.letter(id, signal), id, revision)
  const letter = stale ? undefined : data
  const [edit, setEdit] = useState<{ id: string; draft: string }>()
  const draft = edit?.id === id && letter?.status === 'dead' ? edit.draft : undefined
  const editing = draft !== undefined

  const close = (): void => navigate({ letter: undefined })
  // By position rather than by index, because a replayed letter leaves the list.
  const newer = letter && neighbours.findLast((other) => isNewer(other, letter))
  const older = letter && neighbours.find((other) => isNewer(letter, other))
  const open = (other?: LetterSummary): void => other && navigate({ letter: other.id }, 'replaceState')

  function dismiss(): void {
    if (!editing) close()
    // A stray Escape must not cost an edit.
    else if (letter && draft === firstDraft(letter)) setEdit(undefined)
  }

  return (
    <Dialog look="drawer" label={`Letter ${id}`} light onDismiss={dismiss}>
      <header class="row">
        <h2 class="clip">Letter {visible(id)}</h2>
        <span class="grow">{letter && <Status status={letter.status} />}</span>
        <Button
          look="quiet"
          icon="up"
          label="Newer letter"
          shortcut="k"
          disabled={editing}
          onClick={() => open(newer)}
        />
        <Button
          look="quiet"
          icon="down"
          label="Older letter"
          shortcut="j"
          disabled={editing}
          onClick={() => open(older)}
        />
        <CopyButton icon="link" label="Copy a link to this letter" text={location.href} />
        <Button look="quiet" icon="close" label="Close" onClick={close} />
      </header>
      <div class="content" tabIndex={-1} autofocus>
        {error && <Problem message={error} />}
        {!letter && !error && <Skeleton rows={8} />}
        {letter && <Failure letter={letter} />}
        {letter && editing && (
          <Editor letter={letter} draft={draft} onChange={(text) => setEdit({ id, draft: text })} />
        )}
        {letter && !editing && <Contents letter={letter} />}
      </div>
      {children}
      {letter?.status === 'dead' && (
        <footer class="row">
          {editing ? (
            <>
              <Button
                look="primary"
                icon="replay"
                disabled={!propose}
                onClick={() =>
                  propose?.({
                    action: 'replay',
                    request: { ids: [id], body: finalDraft(letter, draft) },
                    cause: letter.error,
                  })
                }
              >
                Replay with this body
              </Button>
              <Button onClick={() => setEdit(undefined)}>Cancel</Button>
            </>
          ) : (
            <>
              <ActionButtons
                status="dead"
                target={{ request: { ids: [id] }, cause: letter.error }}
                propose={propose}
                primary
              />
              <Button icon="edit" shortcut="e" onClick={() => setEdit({ id, draft: firstDraft(letter) })}>
                Edit
              </Button>
            </>
          )}
        </footer>
      )}
    </Dialog>
  )
}

function Failure({ letter }: { letter: LetterSummary }): VNode {
  const error = letter.error_detail ?? { name: 'Error', message: letter.error }
  return (
    <section aria-label="Error">
      <header class="row">
        <h3>Error</h3>
        <span class="grow" />
        <Link class="link" to={{ ...UNFILTERED, group: letter.fingerprint }}>
          All letters of this cause
        </Link>
        <CopyButton label="Copy the error" text={errorText(error)} />
      </header>
      <ErrorChain error={error} />
      <p class="muted">
        <Reason reason={letter.reason} /> {REASON_MEANINGS[letter.reason]}
      </p>
    </section>
  )
}

function Contents({ letter }: { letter: DeadLetterDetail }): VNode {
  const { id, edited_body } = letter
  return (
    <>
      <Body title="Body" stored={letter} fileName={`letter-${id}`} />
      {edited_body !== null && (
        <Body
          title="Replayed as"
          stored={{ body: edited_body, body_encoding: 'utf8', content_type: 'text' }}
          fileName={`letter-${id}-edited`}
        />
      )}
      <Facts letter={letter} />
      <History letter={letter} />
    </>
  )
}

function isNewer(one: LetterSummary, other: LetterSummary): boolean {
  return one.received_at === other.received_at ? BigInt(one.id) > BigInt(other.id) : one.received_at > other.received_at
}
