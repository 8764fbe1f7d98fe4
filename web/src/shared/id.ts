const LETTERS = 'abcdefghjkmnpqrstuvwxyz23456789'

/** crypto.randomUUID is missing over plain HTTP. */
export const randomId = (length = 12) => Array.from(crypto.getRandomValues(new Uint8Array(length)), (byte) => LETTERS[byte % LETTERS.length]).join('')
