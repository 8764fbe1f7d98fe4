// Its makers' own build is copied as it is, which costs our build nothing.
import library from 'mermaid/dist/mermaid.min.js?url'

const config = {
  securityLevel: 'strict',
  theme: 'base',
  themeVariables: { primaryColor: '#fdeee9', primaryBorderColor: '#cf3420', primaryTextColor: '#1f1d1b', lineColor: '#6a655f', secondaryColor: '#f1efec', tertiaryColor: '#faf9f7' },
}
let worker: Worker | undefined

/** Mermaid source as SVG. Fails with Mermaid's own account of what is wrong. */
export function drawDiagram(source: string): Promise<string> {
  worker ??= new Worker(new URL('./diagram.worker.js', import.meta.url))
  const { port1, port2 } = new MessageChannel()
  worker.postMessage({ library, source, config }, [port2])
  return new Promise((resolve, reject) => (port1.onmessage = ({ data }) => (data.svg ? resolve(data.svg) : reject(new Error(data.error)))))
}

/** As an image's source, in which no script runs and nothing is loaded. */
export const pictureOf = (svg: string) => `data:image/svg+xml,${encodeURIComponent(svg.replace(/\p{Surrogate}/gu, ''))}`
