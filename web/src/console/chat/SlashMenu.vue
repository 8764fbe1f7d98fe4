<script setup lang="ts">
import { language } from '@shared/i18n'
import { computed, ref, watch } from 'vue'
import type { Shapes } from '../api'
import { useGateway } from '../gateway'
import { t } from '../text'
import { useMenu } from '../ui/menu'

const text = defineModel<string>({ required: true })
const gateway = useGateway()
const dismissed = ref(false)
watch(text, () => (dismissed.value = false))

const matches = computed(() => {
  const typed = dismissed.value ? undefined : /^\/(\w*)$/.exec(text.value)?.[1]
  return typed === undefined ? [] : (gateway.commands.data ?? []).filter(({ name }) => name.startsWith(typed))
})
const choose = ({ name }: Shapes['CommandInfo']) => (text.value = `/${name} `)
const menu = useMenu(matches, choose)

function onKey(event: KeyboardEvent) {
  const typedInFull = text.value === `/${matches.value[menu.active.value]?.name}`
  if (event.key === 'Escape') dismissed.value = true
  else if (!(event.key === 'Enter' && typedInFull)) menu.onKey(event)
}

defineExpose({ onKey })
</script>

<template>
  <div v-if="matches.length" role="listbox" tabindex="0" :aria-label="t('composer.slash')" class="card absolute inset-x-0 bottom-full z-10 mb-2 max-h-[min(18rem,30dvh)] overflow-y-auto p-1.5 shadow-lg">
    <div v-for="(command, at) in matches" :key="command.name" role="option" :aria-selected="at === menu.active.value" class="item cursor-pointer" @mousedown.prevent="choose(command)">
      <span class="w-20 shrink-0 font-mono text-[13px]">/{{ command.name }}</span>
      <span class="hint truncate font-normal">{{ command[language] }}</span>
    </div>
  </div>
</template>
