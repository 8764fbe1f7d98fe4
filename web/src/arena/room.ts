import { language } from '@shared/i18n'
import { randomId } from '@shared/id'
import { reconnectingSocket } from '@shared/socket'
import { stored } from '@shared/stored'
import { defineStore } from 'pinia'
import { computed, reactive, ref } from 'vue'
import { nickname, roomName } from './place'
import type { Chat, ClientFrame, DepthRecord, Joined, Member, Message, Refusal, ServerFrame } from './protocol'
import { plop } from './sound'
import { useTranscript } from './transcript'

const BATCH_MS = 100
const GAP_RETRY_MS = 1000
const NOTICE_MS = 3500
const STAGGER_MS = 220

export const useRoom = defineStore('room', () => {
  const transcript = useTranscript()
  const members = reactive(new Map<string, Member>())
  const names = reactive(new Map<string, string>()) // of those who have left, too
  const me = ref('')
  const joined = ref(false)
  const duel = ref(false)
  const adding = ref(false)
  const target = ref<string>()
  const record = ref<DepthRecord | null>(null)
  const notice = ref<{ key: string; name?: string }>()
  const shutOut = ref<string>() // the code of the error that ended our stay
  const token = stored<string | undefined>(`arena.token.${roomName}`, undefined, 'sessionStorage')
  const draft = stored(`arena.draft.${roomName}`, '', 'sessionStorage')
  const unconfirmed = stored<Chat[]>(`arena.unconfirmed.${roomName}`, [], 'sessionStorage')
  const entrances = new Map<number, number>() // when each new message should appear
  const askedAfter = { number: -1, at: 0 } // our last request to fill a gap
  let epoch: string | undefined
  let batch: ServerFrame[] = []
  let gapTimer: number | undefined
  let noticeTimer: number | undefined

  const socket = reconnectingSocket<ServerFrame, ClientFrame>({
    url: () => `ws/?${new URLSearchParams({ room: roomName })}`,
    ping: { type: 'PING' },
    opened() {
      applyBatch()
      joined.value = adding.value = false
      const sequenceId = epoch ? transcript.last() : undefined
      socket.send({ type: 'JOIN_SESSION', sessionId: roomName, nickname: nickname.value, language: language.value, token: token.value, sequenceId })
    },
    received(frame) {
      if (batch.push(frame) === 1) setTimeout(applyBatch, BATCH_MS)
    },
  })

  const online = computed(() => joined.value && socket.status.value === 'open')
  const ranking = computed(() => [...members.values()].sort((a, b) => b.score - a.score))
  const lobsters = computed(() => ranking.value.filter((member) => member.kind === 'AGENT'))
  const seat = computed(() => lobsters.value.find((lobster) => lobster.takenBy === me.value))
  const aim = computed(() => (target.value === seat.value?.id ? undefined : members.get(target.value ?? '')))

  function applyBatch() {
    const frames = batch
    batch = []
    if (frames.some((frame) => 'sender' in frame)) entrances.clear()
    frames.forEach(apply)
    transcript.commit()
    fillGap()
  }

  function fillGap() {
    clearTimeout(gapTimer)
    if (!transcript.hasGap()) return
    if (askedAfter.number !== transcript.last() || Date.now() - askedAfter.at >= GAP_RETRY_MS) {
      Object.assign(askedAfter, { number: transcript.last(), at: Date.now() })
      socket.send({ type: 'GET_HISTORY', after: transcript.last() })
    }
    gapTimer = window.setTimeout(fillGap, GAP_RETRY_MS)
  }

  function apply(frame: ServerFrame) {
    switch (frame.type) {
      case 'SESSION_JOINED':
        return welcome(frame)
      case 'HISTORY':
        return transcript.addPage(frame)
      case 'NEW_MESSAGE':
      case 'MESSAGE_ACK':
        return hear(frame)
      case 'AGENT_ADDED':
        adding.value = false
        plop()
        announce('notice.lobster', frame.member.name)
        return admit(frame.member)
      case 'USER_JOINED':
        announce('notice.person', frame.member.name)
        return admit(frame.member)
      case 'MEMBER_CHANGED':
        return admit(frame.member)
      case 'USER_LEFT':
        return members.delete(frame.userId)
      case 'AGENT_REMOVED':
        return members.delete(frame.agentId)
      case 'DUEL_STARTED':
      case 'DUEL_STOPPED':
        return (duel.value = frame.type === 'DUEL_STARTED')
      case 'ERROR':
        return refused(frame)
    }
  }

  function welcome(frame: Joined) {
    if (frame.epoch !== epoch) transcript.restart((frame.messages[0]?.sequenceId ?? 1) - 1)
    transcript.addPage(frame, frame.sequenceId)
    members.clear()
    frame.messages.forEach((message) => names.set(message.sender, message.name))
    frame.members.forEach(admit)
    epoch = frame.epoch
    me.value = frame.userId
    token.value = frame.token
    duel.value = frame.duel
    record.value = frame.record
    joined.value = true
    unconfirmed.value.forEach(socket.send)
  }

  function admit(member: Member) {
    members.set(member.id, member)
    names.set(member.id, member.name)
  }

  function hear(message: Message) {
    transcript.add(message)
    if (message.clientId) settle(message.clientId)
    if (message.sequenceId <= transcript.last()) return // an old one, acknowledged again
    entrances.set(message.sequenceId, Date.now() + Math.min(entrances.size, 4) * STAGGER_MS)
    const sender = members.get(message.sender)
    if (sender && message.lobster) sender.lobster = message.lobster
    if (message.depth > (record.value?.depth ?? 0)) record.value = { holder: message.sender, depth: message.depth }
    for (const { predictor, score } of message.verdicts ?? []) {
      const member = members.get(predictor)
      if (member) member.score = score
    }
  }

  function settle(clientId: string): Chat | undefined {
    const index = unconfirmed.value.findIndex((chat) => chat.clientId === clientId)
    return index < 0 ? undefined : unconfirmed.value.splice(index, 1)[0]
  }

  function refused({ code, clientId }: Refusal) {
    adding.value = false
    const chat = settle(clientId ?? '')
    if (chat) draft.value = [chat.text, draft.value].filter(Boolean).join('\n')
    if (code === 'shutting_down' || (joined.value && code !== 'replaced')) return announce(`error.${code}`)
    shutOut.value = code
    socket.close()
  }

  function announce(key: string, name?: string) {
    notice.value = { key, name }
    clearTimeout(noticeTimer)
    noticeTimer = window.setTimeout(() => (notice.value = undefined), NOTICE_MS)
  }

  function say(text: string) {
    const chat: Chat = { type: 'CHAT_MESSAGE', text, to: aim.value?.id, clientId: randomId() }
    unconfirmed.value.push(chat)
    transcript.following.value = true
    if (online.value) socket.send(chat)
  }

  return {
    ...{ messages: transcript.messages, following: transcript.following, hasOlder: transcript.hasOlder },
    ...{ me, online, status: socket.status, shutOut, ranking, lobsters, seat, target, aim, duel, adding, record, names },
    ...{ notice, draft, unconfirmed, announce, say, send: socket.send },
    addLobster: () => (adding.value = socket.send({ type: 'ADD_AGENT' })),
    loadOlder: () => socket.send({ type: 'GET_HISTORY', before: transcript.first.value }),
    entranceOf: (message: Message) => entrances.get(message.sequenceId) ?? 0,
  }
})
