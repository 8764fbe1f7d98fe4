import { stored } from '@shared/stored'

export const muted = stored('arena.muted', false)
let audio: AudioContext | undefined

/** Two rising bubbles. */
export function plop() {
  if (muted.value) return
  audio ??= new AudioContext()
  void audio.resume()
  for (const [delay, pitch] of [[0, 330], [0.11, 500]] as const) {
    const start = audio.currentTime + delay
    const tone = audio.createOscillator()
    const volume = audio.createGain()
    tone.frequency.setValueAtTime(pitch, start).exponentialRampToValueAtTime(pitch * 2.4, start + 0.1)
    volume.gain.setValueAtTime(0.15, start).exponentialRampToValueAtTime(0.001, start + 0.14)
    tone.connect(volume).connect(audio.destination)
    tone.start(start)
    tone.stop(start + 0.15)
  }
}
