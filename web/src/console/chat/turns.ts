/** From a session's events to what is shown. Live and replayed events take this one path. */
import type { Shapes } from '../api'

export type StoredEvent = Shapes['Transcript']['events'][number]
export type LiveEvent = Shapes['TextDelta' | 'ReasoningDelta' | 'CallDelta' | 'StepReset' | 'Progress' | 'StopRequested']

export interface Turn {
  id: string
  events: StoredEvent[]
  /** What was delivered to the chat while it ran. */
  notices?: Shapes['TurnEnded'][]
}

export interface Call {
  call: Shapes['ToolCall']
  started?: Shapes['ToolStarted']
  result?: Shapes['ToolResult']
}

export type Part = { key: string } & (
  | { kind: 'said'; message: Shapes['UserMessage'] }
  | { kind: 'reasoning' | 'instruction' | 'text' | 'compacted'; text: string }
  | ({ kind: 'call' } & Call)
  | { kind: 'approval'; approval: Shapes['Approval']; decision?: Shapes['ApprovalResolved']['decision'] }
  | { kind: 'plan'; steps: Shapes['PlanStep'][] }
)

export const all = <K extends StoredEvent['type']>(turn: Turn, type: K) => turn.events.filter((event): event is Extract<StoredEvent, { type: K }> => event.type === type)
export const ending = (turn: Turn) => all(turn, 'turn_ended')[0]

/** Turns that gain no event stay the same objects, and so are not drawn again. */
export function withEvents(turns: Turn[], events: StoredEvent[]): Turn[] {
  const byId = new Map(turns.map((turn) => [turn.id, turn]))
  for (const event of events) byId.set(event.turn, { id: event.turn, events: [...(byId.get(event.turn)?.events ?? []), event] })
  return [...byId.values()]
}

/** A stopped turn says so itself, and a message that was removed from the queue is an ending and nothing else. */
const isShown = (turn: Turn) => all(turn, 'user')[0]?.text !== '/stop' && !(turn.events[0] === ending(turn) && !reply(turn))
const isNotice = ({ events: [first] }: Turn) => first?.type === 'user' && first.origin === 'system' && !first.briefing.time
const endOf = (turn: Turn) => ending(turn)?.seq ?? Infinity

/** The turns to show. A notice is stored as a turn of its own, but one that came during another belongs within it. */
export function arranged(turns: Turn[]): Turn[] {
  const shown: Turn[] = []
  let longest = -1 // the place of the one that ends last
  for (const turn of turns.filter(isShown)) {
    const [host, ended] = [shown[longest], ending(turn)]
    if (!isNotice(turn)) {
      if (!host || endOf(turn) >= endOf(host)) longest = shown.length
      shown.push(turn)
    } else if (ended?.reply) {
      if (host && turn.events[0]!.seq < endOf(host)) shown[longest] = { ...host, notices: [...(host.notices ?? []), ended] }
      else shown.push(turn)
    }
  }
  return shown
}

export function calls(turn: Turn): Call[] {
  const [starts, results] = [all(turn, 'tool_started'), all(turn, 'tool_result')]
  return all(turn, 'assistant')
    .flatMap((step) => step.calls)
    .map((call) => ({ call, started: starts.find((one) => one.call === call.id), result: results.find((one) => one.call === call.id) }))
}

/** All that comes before the reply. */
export function parts(turn: Turn): Part[] {
  const [ended, made, plan] = [ending(turn), calls(turn), all(turn, 'plan_set').at(-1)]
  const events = [...turn.events, ...(turn.notices ?? [])].sort((a, b) => a.seq - b.seq)
  return events.flatMap((event): Part[] => {
    const key = String(event.seq)
    switch (event.type) {
      case 'user':
        if (event.origin !== 'system') return [{ key, kind: 'said', message: event }]
        return event.briefing.time ? [{ key, kind: 'instruction', text: event.text }] : []
      case 'assistant':
        return stepParts(event, made, ended?.reply ?? '')
      case 'approval_requested': {
        const decision = all(turn, 'approval_resolved').find(({ id }) => id === event.approval.id)?.decision
        return [{ key, kind: 'approval', approval: event.approval, decision: decision ?? (ended && 'cancelled') }]
      }
      case 'plan_set':
        return event === plan ? [{ key: 'plan', kind: 'plan', steps: event.steps }] : []
      case 'compacted':
        return [{ key, kind: 'compacted', text: event.summary }]
      case 'turn_ended':
        return event.turn === turn.id ? [] : [{ key, kind: 'text', text: event.reply }]
      default:
        return []
    }
  })
}

function stepParts(step: Shapes['AssistantMessage'], made: Call[], reply: string): Part[] {
  const found: Part[] = []
  if (step.reasoning) found.push({ key: `${step.seq}r`, kind: 'reasoning', text: step.reasoning })
  if (step.calls.length && !reply.includes(step.text)) found.push({ key: `${step.seq}t`, kind: 'text', text: step.text })
  const own = made.filter(({ call, started }) => step.calls.includes(call) && started?.tool !== 'plan')
  return [...found, ...own.map((call): Part => ({ key: call.call.id, kind: 'call', ...call }))]
}

/** The last step's words stand for the reply in the moment before the turn ends. */
export function reply(turn: Turn): string {
  const last = turn.events.at(-1)
  return ending(turn)?.reply ?? (last?.type === 'assistant' && !last.calls.length ? last.text : '')
}
