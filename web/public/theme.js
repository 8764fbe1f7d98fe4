// Blocks the first paint, so that a dark page never flashes white. It is a file because inline scripts are forbidden.
{
  const system = matchMedia('(prefers-color-scheme: dark)')
  const apply = () => {
    let chosen = null
    try {
      chosen = JSON.parse(localStorage.getItem('mudbug.theme'))
    } catch {
      // storage is blocked: follow the system
    }
    document.documentElement.dataset.theme = chosen ?? (system.matches ? 'dark' : 'light')
  }
  apply()
  system.addEventListener('change', apply)
}
