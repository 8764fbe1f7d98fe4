// Who is playing, and where. The address holds the room, so it is the link to share.
import { stored } from '@shared/stored'
import { ref } from 'vue'

export const roomName = (new URLSearchParams(location.search).get('room') ?? '').trim()
export const nickname = stored('arena.nickname', '')
export const inRoom = ref(Boolean(roomName && nickname.value))

export function enter(room: string) {
  if (room === roomName) inRoom.value = true
  else location.search = new URLSearchParams({ room }).toString()
}
