// Mermaid runs here, where a slow layout cannot freeze the page and there is no document to touch.
onmessage = async ({ data: { library, source, config }, ports: [port] }) => {
  try {
    if (!self.mermaid) importScripts(library)
    self.mermaid.initialize(config)
    port.postMessage({ svg: (await self.mermaid.render('diagram', source)).svg })
  } catch (error) {
    port.postMessage({ error: String(error.message) })
  }
}
