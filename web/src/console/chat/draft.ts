import { shallowRef } from 'vue'
import type { Shapes } from '../api'
import type { LiveEvent } from './turns'

/** What the unfinished step has streamed. */
export interface Draft {
  turn: string
  text: string
  reasoning: string
  calls: { tool: string; text: string }[]
  progress?: Shapes['Progress']
}

const blank = (turn = ''): Draft => ({ turn, text: '', reasoning: '', calls: [] })

/** However fast the pieces come, `draft` changes once a frame. */
export function useDraft() {
  const draft = shallowRef(blank())
  let next = blank()
  let frame = 0

  function add(event: LiveEvent) {
    if (event.type === 'stop_requested') return
    if (event.turn !== next.turn || event.type === 'step_reset') next = blank(event.turn)
    if (event.type === 'text_delta') next.text += event.text
    if (event.type === 'reasoning_delta') next.reasoning += event.text
    if (event.type === 'call_delta') next.calls[event.index] = { tool: event.tool, text: (next.calls[event.index]?.text ?? '') + event.text }
    if (event.type === 'progress') next.progress = event
    frame ||= requestAnimationFrame(show)
  }

  function show() {
    frame = 0
    draft.value = { ...next, calls: next.calls.filter(Boolean) }
  }

  /** Without a turn, whichever it is. */
  function clear(turn = next.turn) {
    if (turn === next.turn) draft.value = { ...(next = blank()) }
  }

  return { draft, add, clear }
}
