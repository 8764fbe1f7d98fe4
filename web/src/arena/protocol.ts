// The frames of src/mudbug/arena/protocol.py that the page uses.
import type { Language } from '@shared/i18n'

export const MAX_TEXT = 500
export const PAGE = 200

type Who = 'I' | 'you'
export type Deed = { who: Who; act: string; words?: string; negated?: boolean }
export type Prediction = { who: Who; that: Prediction | Deed; negated?: boolean }
export type LobsterState = { state: string; strategy: string | null; depth: number }
export type DepthRecord = { holder: string; depth: number }

export interface Member {
  id: string
  kind: 'USER' | 'AGENT'
  name: string
  score: number
  personality?: string
  lobster?: LobsterState
  takenBy?: string
}

export interface Message {
  sequenceId: number
  sender: string
  senderType: 'USER' | 'AGENT'
  name: string
  text: string
  depth: number
  to?: string
  tree?: Prediction
  verdicts?: { predictor: string; hit: boolean; points: number; score: number }[]
  lobster?: LobsterState
  personality?: string
  playedBy?: string
  clientId?: string
}

export type Page = { messages: Message[]; oldest: number }
export type Chat = { type: 'CHAT_MESSAGE'; text: string; to?: string; clientId: string }
export type Refusal = { type: 'ERROR'; code: string; message: string; clientId?: string }

export interface Joined extends Page {
  type: 'SESSION_JOINED'
  epoch: string
  userId: string
  token: string
  members: Member[]
  sequenceId: number
  duel: boolean
  record: DepthRecord | null
}

export type ServerFrame =
  | Joined
  | Refusal
  | ({ type: 'HISTORY' } & Page)
  | ({ type: 'NEW_MESSAGE' | 'MESSAGE_ACK' } & Message)
  | { type: 'USER_JOINED' | 'AGENT_ADDED' | 'MEMBER_CHANGED'; member: Member }
  | { type: 'USER_LEFT'; userId: string }
  | { type: 'AGENT_REMOVED'; agentId: string }
  | { type: 'DUEL_STARTED' | 'DUEL_STOPPED' | 'PONG' }

export type ClientFrame =
  | Chat
  | { type: 'JOIN_SESSION'; sessionId: string; nickname: string; language: Language; token?: string; sequenceId?: number }
  | { type: 'GET_HISTORY'; before?: number; after?: number }
  | { type: 'REMOVE_AGENT' | 'TAKE_SEAT'; agentId: string }
  | { type: 'ADD_AGENT' | 'LEAVE_SEAT' | 'START_DUEL' | 'STOP_DUEL' | 'PING' }
