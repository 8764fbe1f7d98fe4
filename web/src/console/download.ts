export const download = (href: string, name: string) => Object.assign(document.createElement('a'), { href, download: name }).click()
