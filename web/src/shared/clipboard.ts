/** Also works over plain HTTP, where there is no navigator.clipboard. Says whether it did. */
export async function copy(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text)
    return true
  } catch {
    const field = Object.assign(document.createElement('textarea'), { value: text, className: 'fixed opacity-0' })
    const reachable = document.querySelector('dialog:modal') ?? document.body
    reachable.append(field)
    field.select()
    const copied = document.execCommand('copy')
    field.remove()
    return copied
  }
}
