import { ref } from 'vue'

/** On a narrow screen, the sidebar is a drawer. */
export const drawerOpen = ref(false)
