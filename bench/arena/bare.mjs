// The yardstick: a broadcast server on `ws` with rooms and sequence numbers, and no game.
import { WebSocketServer } from 'ws'

const rooms = new Map()
const server = new WebSocketServer({ host: '127.0.0.1', port: 0, backlog: 1024 }, () =>
  console.log(`http://127.0.0.1:${server.address().port}/`),
)
server.on('connection', (socket) => {
  let room
  socket.on('message', (data) => {
    const frame = JSON.parse(data)
    if (frame.type === 'JOIN_SESSION') {
      if (!rooms.has(frame.sessionId)) rooms.set(frame.sessionId, { sockets: [], sequenceId: 0 })
      room = rooms.get(frame.sessionId)
      room.sockets.push(socket)
    } else if (frame.type === 'CHAT_MESSAGE') {
      const line = Buffer.from(JSON.stringify({ type: 'NEW_MESSAGE', text: frame.text, sequenceId: ++room.sequenceId }))
      for (const member of room.sockets) member.send(line, { binary: false })
    }
  })
})
