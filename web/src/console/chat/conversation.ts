import { reconnectingSocket } from '@shared/socket'
import { computed, inject, type InjectionKey, onScopeDispose, provide, reactive, ref, shallowRef } from 'vue'
import { api, type Shapes } from '../api'
import { useGateway } from '../gateway'
import { useLoad } from '../load'
import { useDraft } from './draft'
import { all, ending, type LiveEvent, type StoredEvent, type Turn, withEvents } from './turns'
import { type Files, send, unsent } from './unsent'

type Frame = StoredEvent | LiveEvent | Shapes['Pong']
type Sent = Shapes['Subscribe' | 'Ping']

const KEY: InjectionKey<ReturnType<typeof follow>> = Symbol()
const CHANGES_LISTS = ['user', 'turn_ended', 'approval_requested', 'approval_resolved']

export function openConversation(key: string) {
  const conversation = follow(key)
  provide(KEY, conversation)
  return conversation
}

export const useConversation = () => inject(KEY)!

/** A session's latest turns, kept up to date over a socket that resumes from the last event seen. */
function follow(key: string) {
  const gateway = useGateway()
  const turns = shallowRef<Turn[]>([])
  const more = ref(false)
  const announcement = ref('')
  const { draft, add, clear } = useDraft()
  const socket = shallowRef<ReturnType<typeof reconnectingSocket<Frame, Sent>>>()
  const mine = computed(() => unsent.value.filter((one) => one.session === key))
  const queue = useLoad(async () => (await api('get', '/api/sessions/{key}/queue', { key })).messages, { when: () => mine.value.length, everyMs: 5000 })
  let [seen, closed, refreshing] = [0, false, 0]

  const start = useLoad(async () => {
    const page = await api('get', '/api/sessions/{key}/transcript', { key })
    turns.value = withEvents([], page.events)
    more.value = page.more
    seen = page.events.at(-1)?.seq ?? 0
    if (!closed) socket.value ??= reconnectingSocket<Frame, Sent>({ url: () => '/api/ws', opened, received, ping: { type: 'ping' } })
    return true
  })

  function opened() {
    clear() // the gateway sends the unfinished step again, or after a crash starts it again
    socket.value!.send({ type: 'subscribe', session: key, after: seen })
    refreshLists()
  }

  function received(frame: Frame) {
    if (isStored(frame)) store(frame)
    else if ('turn' in frame) add(frame)
  }

  function store(event: StoredEvent) {
    seen = event.seq
    turns.value = withEvents(turns.value, [event])
    if (event.type === 'assistant' || event.type === 'turn_ended') clear(event.turn)
    if (event.type === 'turn_ended') announcement.value = event.reply
    if (event.type === 'approval_requested') announcement.value = event.approval.text
    if (CHANGES_LISTS.includes(event.type)) refreshLists()
  }

  function refreshLists() {
    clearTimeout(refreshing)
    refreshing = window.setTimeout(() => Promise.all([queue.reload(), gateway.refresh()]), 50)
  }

  async function loadOlder() {
    const page = await api('get', '/api/sessions/{key}/transcript', { key, before: turns.value[0]!.events[0]!.seq })
    const shown = new Map(turns.value.map((turn) => [turn.id, turn]))
    const older = withEvents([], page.events).map((turn) => ({ ...turn, events: [...turn.events, ...(shown.get(turn.id)?.events ?? [])] }))
    older.forEach((turn) => shown.delete(turn.id))
    turns.value = [...older, ...shown.values()]
    more.value = page.more
  }

  onScopeDispose(() => {
    closed = true
    socket.value?.close()
  })

  const running = computed(() => turns.value.findLast((turn) => !ending(turn)))
  const begun = computed(() => new Set(turns.value.slice(-20).flatMap((turn) => all(turn, 'user').map((said) => said.message))))

  return reactive({
    key,
    start,
    turns,
    more,
    draft,
    running,
    announcement,
    unsent: mine,
    queued: computed(() => queue.data?.filter((message) => !begun.value.has(message.turn)) ?? []),
    offline: computed(() => socket.value?.status.value === 'reconnecting'),
    reloadQueue: queue.reload,
    loadOlder,
    send: (text: string, files?: Files) => send(key, text, files),
  })
}

const isStored = (frame: Frame): frame is StoredEvent => 'at' in frame
