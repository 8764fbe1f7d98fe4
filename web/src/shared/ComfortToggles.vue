<script setup lang="ts">
import { SunMoon } from 'lucide-vue-next'
import { useI18n } from 'vue-i18n'
import AppButton from './AppButton.vue'
import { language } from './i18n'
import { stored } from './stored'

const { t } = useI18n()
const theme = stored<string | null>('theme', null) // public/theme.js reads it before the first paint

function toggleTheme() {
  const { dataset } = document.documentElement
  theme.value = dataset.theme = dataset.theme === 'dark' ? 'light' : 'dark'
}
</script>

<template>
  <AppButton look="quiet" small class="px-2!" @click="language = language === 'zh' ? 'en' : 'zh'">{{ t('shared.otherLanguage') }}</AppButton>
  <AppButton look="quiet" small :icon="SunMoon" :label="t('shared.theme')" @click="toggleTheme" />
</template>
