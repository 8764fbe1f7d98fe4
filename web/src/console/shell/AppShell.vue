<script setup lang="ts">
import { onKeyStroke, useMediaQuery } from '@vueuse/core'
import { computed, ref, useTemplateRef, watch } from 'vue'
import { useRouter } from 'vue-router'
import { useGateway } from '../gateway'
import CalloutBox from '../ui/CalloutBox.vue'
import CommandPalette from './CommandPalette.vue'
import { drawerOpen } from './drawer'
import SideBar from './SideBar.vue'

const gateway = useGateway()
const searching = ref(false)
const sidebar = useTemplateRef('sidebar')
const wide = useMediaQuery('(min-width: 64rem)')
const covered = computed(() => drawerOpen.value && !wide.value)
const problem = computed(() => gateway.status.error || gateway.status.data?.config_error)

useRouter().afterEach(() => void (drawerOpen.value = false))
watch(covered, (open) => open && sidebar.value?.$el.querySelector('a').focus(), { flush: 'post' })
onKeyStroke('Escape', () => (drawerOpen.value = false))
onKeyStroke('k', (event) => {
  if (!event.ctrlKey && !event.metaKey) return
  event.preventDefault()
  searching.value = true
})
</script>

<template>
  <div class="flex h-dvh overflow-hidden">
    <div v-if="covered" class="fixed inset-0 z-20 bg-black/45" @click="drawerOpen = false" />
    <SideBar ref="sidebar" :class="covered ? 'fixed inset-y-0 z-30 shadow-2xl' : 'max-lg:hidden'" @search="searching = true" />
    <main :inert="covered" class="flex min-w-0 flex-1 flex-col">
      <CalloutBox v-if="problem" class="m-2">{{ problem }}</CalloutBox>
      <RouterView />
    </main>
    <CommandPalette v-if="searching" @close="searching = false" />
  </div>
</template>
