import type { Shapes } from '../api'
import { isOwn } from '../router'

export type Session = Shapes['SessionInfo']

export const titleOf = (session: Session) => session.title || session.key.split(':').slice(2).join(':')
export const channelOf = (key: string) => (isOwn(key) ? '' : key.split(':')[0])
