<script setup lang="ts">
import { refDebounced } from '@vueuse/core'
import { Cpu, MessageSquare, SquarePen } from 'lucide-vue-next'
import { type Component, computed, ref } from 'vue'
import { useRouter } from 'vue-router'
import { api } from '../api'
import { useLoad } from '../load'
import { chatPath, pages } from '../router'
import { t } from '../text'
import AppDialog from '../ui/AppDialog.vue'
import { useMenu } from '../ui/menu'
import { titleOf } from './sessions'

type Place = { title: string; to: string; icon: Component; snippet?: string }

const emit = defineEmits<{ close: [] }>()
const router = useRouter()
const typed = ref('')
const q = refDebounced(typed, 150)
const found = useLoad(() => api('get', '/api/sessions', { q: q.value, limit: q.value ? 30 : 4 }), { when: q })

const places = computed<Place[]>(() => [
  ...[
    { title: t('chat.new'), to: '/', icon: SquarePen },
    ...pages.map(({ name, icon }) => ({ title: t(`${name}.title`), to: `/${name}`, icon })),
    { title: t('setup.change'), to: '/model', icon: Cpu },
  ].filter((place) => place.title.toLowerCase().includes(typed.value.trim().toLowerCase())),
  ...(found.data?.sessions ?? []).map((one) => ({ title: titleOf(one), to: chatPath(one.key), icon: MessageSquare, snippet: one.snippet })),
])
const { active, onKey } = useMenu(places, go)

function go(place: Place) {
  router.push(place.to)
  emit('close')
}
</script>

<template>
  <AppDialog :title="t('app.search')" @close="$emit('close')">
    <input
      v-model="typed"
      autofocus
      maxlength="200"
      role="combobox"
      aria-expanded="true"
      aria-controls="places"
      :aria-activedescendant="places.length ? `place-${active}` : undefined"
      :aria-label="t('app.search')"
      :placeholder="t('sessions.search')"
      class="field"
      @keydown="onKey"
    />
    <div id="places" role="listbox" :aria-label="t('app.search')" class="mt-2">
      <div v-for="(place, at) in places" :id="`place-${at}`" :key="place.to" role="option" :aria-selected="at === active" class="item cursor-pointer py-1.5" @click="go(place)">
        <component :is="place.icon" :size="16" class="shrink-0 text-muted" />
        <span class="min-w-0">
          <span class="block truncate">{{ place.title }}</span>
          <span v-if="place.snippet && place.snippet !== place.title" class="hint block truncate font-normal">{{ place.snippet }}</span>
        </span>
      </div>
    </div>
    <p v-if="found.error || !places.length" class="hint py-6 text-center">{{ found.error || t('app.noMatch') }}</p>
  </AppDialog>
</template>
